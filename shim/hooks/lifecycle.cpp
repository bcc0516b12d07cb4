// The start and the end of the library and of the process, fork, and the unloading of other libraries.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "shim/dump/dump.hpp"
#include "shim/dump/queries.hpp"
#include "shim/hooks/allocator.hpp"
#include "shim/hooks/threads.hpp"
#include "shim/os/private_heap.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"
#include "shim/snapshot/free_space.hpp"
#include "shim/track/losses.hpp"
#include "shim/triggers/dump_signal.hpp"
#include "shim/triggers/periodic.hpp"
#include "shim/triggers/reporter.hpp"

extern "C" memstat::hooks::NextSymbol __start_memstat_next[];
extern "C" memstat::hooks::NextSymbol __stop_memstat_next[];

namespace memstat::hooks {
namespace {

MEMSTAT_NEXT(dlclose, int(void*));
MEMSTAT_NEXT(_exit, void(int));

void restart_after_fork() {
  os::free_locks_after_fork();
  dump::forget_reporter_after_fork();
  dump::update_config_after_fork();
  dump::restart_dumps_after_fork();
  dump::forget_periodic_work_after_fork();
  const os::OwnScope scope;
  forget_threads_after_fork();
}

// A wrapper before us that passes calls on does no harm, so the test is whether a call arrives.
bool does_malloc_reach_us() {
  auto* first_malloc = reinterpret_cast<void* (*)(std::size_t)>(first_definition("malloc"));
  auto* first_free = reinterpret_cast<void (*)(void*)>(first_definition("free"));
  void* block = first_malloc(1);
  const bool arrived = os::private_heap::size_of(block) != 0;
  first_free(block);
  return arrived;
}

void configure() {
  dump::load_config();
  dump::find_allocator_statistics();
  dump::reserve_room_for_dumps();
  if (!does_malloc_reach_us()) {
    track::note_loss(track::Loss::allocator_bypassed);
    if (dump::config().is_root) {
      dump::log(LogLevel::warn,
                "malloc does not reach libmemstat.so, so it is not counted; put it first in LD_PRELOAD");
    }
  }
  dump::install_dump_signal(dump::config().settings.signal);
  dump::announce_listener();
  if (dump::has_scheduled_output()) dump::start_reporter();
}

[[gnu::constructor]] void on_load() {
  choose_how_to_serve_new();
  const os::OwnScope scope;
  pthread_atfork(nullptr, nullptr, restart_after_fork);
  try {
    configure();
  } catch (const std::exception&) {
    dump::print("memstat: warning: no memory to start in, so there will be no dumps\n");
  }
}

[[gnu::destructor]] void on_unload() {
  dump::finish_dumps();
}

[[noreturn]] void end_process(int status) {
  if (!os::inside_memstat) dump::finish_dumps();
  next__exit(status);
  __builtin_unreachable();
}

}  // namespace

constinit std::atomic<bool> tracking_started{false};

std::span<NextSymbol> all_next_symbols() {
  return {__start_memstat_next, __stop_memstat_next};
}

void* first_definition(const char* name) {
  // RTLD_DEFAULT would do, but for our being linked to prefer our own definitions.
  static constinit void* program = nullptr;
  if (program == nullptr) program = dlopen(nullptr, RTLD_LAZY);
  return dlsym(program, name);
}

// No second thread can be here: it would have been started through one of our hooks.
void start_tracking() {
  const os::OwnScope scope;
  os::start_ns = os::clock_ns();
  os::prepare_locks_for_fork();
  track::open_ledger();
  // Our caller can be the mmap of an allocator that is still setting itself up, and that dlsym would allocate
  // from if it failed. So C++ operators, which a C program lacks, are looked up later.
  for (NextSymbol& symbol : all_next_symbols()) {
    if (!symbol.is_operator()) symbol.address = dlsym(RTLD_NEXT, symbol.name);
  }
  tracking_started = true;
  find_real_allocator();
  watch_first_thread();
}

MEMSTAT_EXPORT int dlclose(void* handle) noexcept {
  const int result = next_dlclose(handle);
  classify::forget_unloaded_modules();
  return result;
}

// Shells end this way, and so does a JVM under -XX:+ExitOnOutOfMemoryError.
MEMSTAT_EXPORT void _exit(int status) {
  end_process(status);
}

MEMSTAT_EXPORT void _Exit(int status) noexcept {
  end_process(status);
}

}  // namespace memstat::hooks
