#include "shim/hooks/next.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "shim/elf/module.hpp"
#include "shim/hooks/allocator.hpp"
#include "shim/hooks/threads.hpp"
#include "shim/libc/libc.hpp"

// Our definitions, under names that no header has declared with another type.
#define SYMBOL_exported(name) #name
#define SYMBOL_cxx(name) #name
#define SYMBOL_versioned(name) "memstat_" #name
#define SYMBOL_optional(name) "memstat_" #name
#define HOOK(reach, name, ...) [[gnu::visibility("default")]] void our_##name() asm(SYMBOL_##reach(name));
#include "shim/hooks/hooks.def"
#undef HOOK

extern "C" {
[[gnu::visibility("default")]] void memstat_old_pthread_kill();
// Every sanitizer's runtime has it.
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_set_report_path(const char*);
}

namespace memstat::hooks {
namespace {

// Whichever library is preloaded before us, it does not hide all of our hooks.
bool are_we_preloaded() {
  if (os::does_dlsym_allocate()) return os::are_we_before_libc();
  return std::ranges::any_of(all_hooks, [](const Hook& hook) {
    return hook.reach == Reach::exported && hook.name[0] != '_' && is_ours(first_definition(hook.name));
  });
}

constinit bool is_preloaded = true;

}  // namespace

constinit decltype(all_hooks) all_hooks{{
#define HOOK(reach, name, ...) {#name, Reach::reach, our_##name},
#include "shim/hooks/hooks.def"
#undef HOOK
}};

constinit Hook old_pthread_kill{"pthread_kill", Reach::versioned, memstat_old_pthread_kill};

constinit std::atomic<Mode> mode{Mode::not_started};

void* first_definition(const char* name) {
  // RTLD_DEFAULT would do, but for our being linked to prefer our own definitions.
  static constinit void* program = nullptr;
  if (program == nullptr) program = dlopen(nullptr, RTLD_LAZY);
  return dlsym(program, name);
}

void* hidden_definition(const char* name) {
  return is_preloaded ? dlsym(RTLD_NEXT, name) : first_definition(name);
}

bool is_ours(const void* address) {
  const auto module = os::locate_module(os::address_of(address));
  return module && module->contains(os::address_of(&mode));
}

// No second thread can be here: it would have been started through one of our hooks, or cannot reach them
// yet.
void start_tracking() {
  const os::OwnScope scope;
  // The sanitizer may be setting itself up, and until then its copies of the C library's functions crash.
  const bool is_sanitized = __sanitizer_set_report_path != nullptr;
  is_preloaded = is_sanitized || are_we_preloaded();
  // Our caller can be the mmap of an allocator that is still setting itself up, and that dlsym would allocate
  // from if it failed. So what a program may lack is looked up later.
  for (Hook& hook : all_hooks) {
    if (hook.reach != Reach::cxx && hook.reach != Reach::optional &&
        &hook != &next::__asan_default_options.hook()) {
      hook.next = os::does_dlsym_allocate() ? os::search_for_hidden_definition(hook.name)
                                            : hidden_definition(hook.name);
      hook.next = os::stand_in_for(hook.name, hook.next);
    }
  }
  old_pthread_kill.next = os::oldest_definition(old_pthread_kill.name);
  mode = is_sanitized ? Mode::sanitized : is_preloaded ? Mode::preloaded : Mode::loaded;
  find_real_allocator();
  if (is_sanitized) return;
  os::start_ns = os::clock_ns();
  os::prepare_locks_for_fork();
  track::open_ledger();
  if (is_preloaded) watch_first_thread();
}

}  // namespace memstat::hooks
