// Every operator new and delete. jemalloc, tcmalloc and mimalloc define their own, which never call malloc.
#include <dlfcn.h>

#include <new>
#include <type_traits>

#include "shim/hooks/allocator.hpp"
#include "shim/libc/libc.hpp"
#include "shim/os/text.hpp"

namespace memstat::hooks {
namespace {

// Where the host has an operator new or a malloc of its own, the other forms must reach it as they would
// without us, and whatever they take from malloc is counted there.
enum class Service : char { direct, forward, undecided };
constinit Service service = Service::undecided;

[[gnu::always_inline]] inline bool forwards(const Hook& hook) {
  if (service == Service::direct) [[likely]] {
    return false;
  }
  if (os::inside_memstat) return false;
  choose_how_to_serve_new();
  return service == Service::forward && hook.next != nullptr;
}

bool is_malloc_in_disguise(const void* address) {
  const auto module = os::locate_module(os::address_of(address));
  return !module || real_allocator.library.contains(os::address_of(address)) ||
         os::starts_with_any(module->file_name(), {"libstdc++", "libc++"});
}

// A C program has no C++ runtime until it loads a library that brings one, privately.
void* definition_seen_by(os::Address caller, const char* name) {
  const auto module = os::locate_module(caller);
  void* handle = module ? dlopen(module->link->l_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* definition = dlsym(handle, name);
  dlclose(handle);
  return is_ours(definition) ? nullptr : definition;
}

// The host's runtime knows its new-handler, and throws its own std::bad_alloc.
template <typename... Extra>
[[gnu::noinline, gnu::cold]] void* fail(const Next<void*(size_t, Extra...)>& next, os::Address caller,
                                        size_t bytes, std::type_identity_t<Extra>... extra) {
  auto* function = os::inside_memstat ? nullptr : next.get();
  if (function == nullptr && !os::inside_memstat) {
    function = reinterpret_cast<decltype(function)>(definition_seen_by(caller, next.hook().name));
  }
  if (function != nullptr) return function(bytes, extra...);
  if constexpr (!(std::is_same_v<Extra, Nothrow> || ...)) std::__throw_bad_alloc();
  return nullptr;
}

template <typename... Extra>
[[gnu::always_inline]] inline void* create(const Next<void*(size_t, Extra...)>& next,
                                           const os::Caller& caller, size_t alignment, size_t bytes,
                                           std::type_identity_t<Extra>... extra) {
  void* block = nullptr;
  if (os::inside_memstat) [[unlikely]] {
    block = allocate_own(bytes, alignment);
  } else if (forwards(next.hook())) [[unlikely]] {
    return next.get()(bytes, extra...);
  } else if (alignment == 0) {
    block = record(real_allocator.malloc(bytes), bytes, caller);
  } else {
    block = allocate_aligned(alignment, bytes, caller);
  }
  return block != nullptr ? block : fail(next, caller.cursor.pc, bytes, extra...);
}

template <typename... Extra>
[[gnu::always_inline]] inline void destroy(const Next<void(void*, Extra...)>& next, void* block,
                                           std::type_identity_t<Extra>... extra) {
  if (forwards(next.hook())) [[unlikely]] {
    return next.get()(block, extra...);
  }
  release(block);
}

size_t bytes_of(align_val_t alignment) {
  return static_cast<size_t>(alignment);
}

}  // namespace

void choose_how_to_serve_new() {
  if (service != Service::undecided) return;
  ensure_tracking();
  const os::OwnScope scope;
  bool has_own = mode == Mode::sanitized;
  for (Hook& hook : all_hooks) {
    if (hook.reach == Reach::cxx) hook.next = hidden_definition(hook.name);
    if (has_own || (hook.reach != Reach::cxx && &hook != &next::malloc.hook())) continue;
    const void* first = first_definition(hook.name);
    has_own = (hook.reach == Reach::cxx && !is_malloc_in_disguise(hook.next)) ||
              (mode == Mode::preloaded && !is_ours(first) && !os::is_stub(hook.name, first));
  }
  dlerror();
  service = has_own ? Service::forward : Service::direct;
}

}  // namespace memstat::hooks

using memstat::hooks::bytes_of;
using memstat::hooks::create;
using memstat::hooks::destroy;
using memstat::hooks::Nothrow;
using std::align_val_t;
namespace next = memstat::hooks::next;

void* operator new(size_t bytes) {
  return create(next::_Znwm, MEMSTAT_CALLER(), 0, bytes);
}
void* operator new[](size_t bytes) {
  return create(next::_Znam, MEMSTAT_CALLER(), 0, bytes);
}
void* operator new(size_t bytes, Nothrow tag) noexcept {
  return create(next::_ZnwmRKSt9nothrow_t, MEMSTAT_CALLER(), 0, bytes, tag);
}
void* operator new[](size_t bytes, Nothrow tag) noexcept {
  return create(next::_ZnamRKSt9nothrow_t, MEMSTAT_CALLER(), 0, bytes, tag);
}
void* operator new(size_t bytes, align_val_t alignment) {
  return create(next::_ZnwmSt11align_val_t, MEMSTAT_CALLER(), bytes_of(alignment), bytes, alignment);
}
void* operator new[](size_t bytes, align_val_t alignment) {
  return create(next::_ZnamSt11align_val_t, MEMSTAT_CALLER(), bytes_of(alignment), bytes, alignment);
}
void* operator new(size_t bytes, align_val_t alignment, Nothrow tag) noexcept {
  return create(next::_ZnwmSt11align_val_tRKSt9nothrow_t, MEMSTAT_CALLER(), bytes_of(alignment), bytes,
                alignment, tag);
}
void* operator new[](size_t bytes, align_val_t alignment, Nothrow tag) noexcept {
  return create(next::_ZnamSt11align_val_tRKSt9nothrow_t, MEMSTAT_CALLER(), bytes_of(alignment), bytes,
                alignment, tag);
}

void operator delete(void* block) noexcept {
  destroy(next::_ZdlPv, block);
}
void operator delete[](void* block) noexcept {
  destroy(next::_ZdaPv, block);
}
void operator delete(void* block, size_t bytes) noexcept {
  destroy(next::_ZdlPvm, block, bytes);
}
void operator delete[](void* block, size_t bytes) noexcept {
  destroy(next::_ZdaPvm, block, bytes);
}
void operator delete(void* block, Nothrow tag) noexcept {
  destroy(next::_ZdlPvRKSt9nothrow_t, block, tag);
}
void operator delete[](void* block, Nothrow tag) noexcept {
  destroy(next::_ZdaPvRKSt9nothrow_t, block, tag);
}
void operator delete(void* block, align_val_t alignment) noexcept {
  destroy(next::_ZdlPvSt11align_val_t, block, alignment);
}
void operator delete[](void* block, align_val_t alignment) noexcept {
  destroy(next::_ZdaPvSt11align_val_t, block, alignment);
}
void operator delete(void* block, size_t bytes, align_val_t alignment) noexcept {
  destroy(next::_ZdlPvmSt11align_val_t, block, bytes, alignment);
}
void operator delete[](void* block, size_t bytes, align_val_t alignment) noexcept {
  destroy(next::_ZdaPvmSt11align_val_t, block, bytes, alignment);
}
void operator delete(void* block, align_val_t alignment, Nothrow tag) noexcept {
  destroy(next::_ZdlPvSt11align_val_tRKSt9nothrow_t, block, alignment, tag);
}
void operator delete[](void* block, align_val_t alignment, Nothrow tag) noexcept {
  destroy(next::_ZdaPvSt11align_val_tRKSt9nothrow_t, block, alignment, tag);
}
