#include "shim/hooks/patching.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "shim/elf/imports.hpp"
#include "shim/hooks/allocator.hpp"
#include "shim/libc/libc.hpp"

namespace memstat::hooks {
namespace {

constinit std::atomic<bool> is_patching{false};
constinit std::atomic<std::uint64_t> patched_loads{0};

void patch(const os::Placement& module) {
  // The allocator's calls of its own functions are for blocks that are already counted.
  const bool is_allocator = module.start == real_allocator.library.start;
  if (module.contains(os::address_of(&is_patching))) return;
  os::rewrite_imports(module, [&](const os::Import& import) -> void* {
    const Hook* hook = import.is_bound ? hook_for(import.name, import.target) : hook_named(import.name);
    if (hook == nullptr || !is_patched_in(*hook) ||
        (is_allocator && module.contains(os::address_of(hook->next))))
      return nullptr;
    // Only the loader knows which version an unbound slot wants.
    return import.is_bound || hook->reach != Reach::versioned ? reinterpret_cast<void*>(hook->ours) : nullptr;
  });
}

}  // namespace

const Hook* hook_named(std::string_view name) {
  const auto found =
      std::ranges::find(all_hooks, name, [](const Hook& hook) { return std::string_view(hook.name); });
  return found != all_hooks.end() && found->next != nullptr ? &*found : nullptr;
}

const Hook* hook_for(std::string_view name, const void* definition) {
  const Hook* hook = name == old_pthread_kill.name && definition == old_pthread_kill.next ? &old_pthread_kill
                                                                                          : hook_named(name);
  return hook != nullptr && hook->next == os::stand_in_for(name, const_cast<void*>(definition)) ? hook
                                                                                                : nullptr;
}

bool is_patched_in(const Hook& hook) {
  // The hook on mutexes serves only the compilers' figures, which must be watched from their start.
  return is_patching && hook.next != nullptr &&
         (hook.reach == Reach::optional ||
          (mode != Mode::preloaded && &hook != &next::pthread_mutex_unlock.hook()));
}

void start_patching() {
  const os::OwnScope scope;
  bool has_work = mode != Mode::preloaded;
  for (Hook& hook : all_hooks) {
    if (hook.reach != Reach::optional) continue;
    hook.next = first_definition(hook.name);
    has_work = has_work || hook.next != nullptr;
  }
  dlerror();
  is_patching = has_work;
  patch_new_modules();
}

void patch_stored_pointer(const os::Placement& module, const Hook& hook) {
  if (hook.next != nullptr) os::rewrite_variables(module, hook.next, reinterpret_cast<void*>(hook.ours));
}

void patch_new_modules() {
  if (!is_patching) return;
  const std::uint64_t loads = os::count_module_loads();
  if (loads == patched_loads) return;
  const os::OwnScope scope;
  if (os::for_each_pinned_module(patch)) patched_loads = loads;
}

}  // namespace memstat::hooks
