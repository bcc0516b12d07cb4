// The library's start under LD_PRELOAD.
#include <link.h>
#include <unistd.h>

#include <exception>

#include "shim/entry/start.hpp"
#include "shim/hooks/allocator.hpp"
#include "shim/hooks/patching.hpp"
#include "shim/os/files.hpp"
#include "shim/os/private_heap.hpp"
#include "shim/os/text.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"
#include "shim/track/losses.hpp"

namespace memstat::entry {
namespace {

// A wrapper before us that passes calls on does no harm, so the test is whether a call arrives.
bool does_malloc_reach_us() {
  auto* first_malloc = reinterpret_cast<void* (*)(std::size_t)>(hooks::first_definition("malloc"));
  auto* first_free = reinterpret_cast<void (*)(void*)>(hooks::first_definition("free"));
  void* block = first_malloc(1);
  const bool arrived = os::private_heap::size_of(block) != 0;
  first_free(block);
  return arrived;
}

bool has_jvm() {
  bool found = false;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* result) {
        return static_cast<int>(*static_cast<bool*>(result) =
                                    os::base_name(module->dlpi_name) == "libjvm.so");
      },
      &found);
  return found;
}

void configure() {
  dump::load_config();
  if (!does_malloc_reach_us()) {
    track::note_loss(track::Loss::allocator_bypassed);
    if (dump::config().is_root) {
      dump::log(LogLevel::warn,
                "malloc does not reach libmemstat.so, so it is not counted; put it first in LD_PRELOAD");
    }
  }
  if (hooks::mode == hooks::Mode::preloaded) hooks::start_patching();
  start_dumping();
}

[[gnu::constructor]] void on_load() {
  hooks::choose_how_to_serve_new();
  const os::OwnScope scope;
  if (hooks::mode == hooks::Mode::sanitized) {
    os::write_all(STDERR_FILENO, "memstat: warning: this program has a sanitizer, so nothing is tracked\n");
    return;
  }
  // In a JVM that is already running, Agent_OnAttach comes next.
  if (hooks::mode == hooks::Mode::loaded && has_jvm()) return;
  try {
    configure();
  } catch (const std::exception&) {
    dump::print("memstat: warning: no memory to start in, so there will be no dumps\n");
  }
}

}  // namespace
}  // namespace memstat::entry
