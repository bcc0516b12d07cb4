// Looking functions up, and what other libraries do as they start.
#include <dlfcn.h>

#include "shim/classify/attribution.hpp"
#include "shim/hooks/next.hpp"
#include "shim/hooks/patching.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/libc/libc.hpp"

namespace memstat::hooks {
namespace {

using Finder = void*(void* handle, const char* name);

void* find_hook_instead(void* handle, const char* name) {
  void* found = next::dlsym(handle, name);
  const Hook* hook = hook_for(name, found);
  return hook == nullptr ? found : reinterpret_cast<void*>(hook->ours);
}

}  // namespace

// Java's foreign API and JNA look malloc up in the C library itself. They get the hook, which calls the very
// function that they found. Other calls reach dlsym by a jump, since its answer depends on its caller.
extern "C" [[gnu::used]] Finder* memstat_choose_dlsym(void* handle, const char* name) {
  // It never starts tracking: its caller can be an allocator or a sanitizer that is still setting itself up.
  Finder* real = next::dlsym.peek();
  if (real == nullptr) return reinterpret_cast<Finder*>(os::oldest_definition("dlsym"));
  if (os::inside_memstat || handle == RTLD_NEXT || mode == Mode::sanitized) return real;
  // A library that has just been loaded is about to be called.
  patch_new_modules();
  const Hook* hook = hook_named(name);
  const bool substitutes =
      hook != nullptr && (is_patched_in(*hook) || (handle != RTLD_DEFAULT && hotspot::libjvm() != nullptr));
  return substitutes ? find_hook_instead : real;
}

MEMSTAT_JUMPING_ENTRY(dlsym, memstat_choose_dlsym);

MEMSTAT_EXPORT int dlclose(void* handle) noexcept {
  const int result = next::dlclose(handle);
  if (!only_forwards()) classify::forget_unloaded_modules();
  return result;
}

// AddressSanitizer ends a program in which it is not the first library, though we pass every call on to it.
MEMSTAT_EXPORT const char* __asan_default_options() {
  return "verify_asan_link_order=0";
}

}  // namespace memstat::hooks
