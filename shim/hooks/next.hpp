// The list of hooks, and the definitions that they hide: the C library's, or those of a library after ours.
//
// A hook has one shape: it passes memstat's own calls straight on, makes the real call, and records. The
// folder is built without exceptions, since a cancelled thread, or the host's bad_alloc, unwinds through it
// with the host's runtime, which our private one cannot work with.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdint>
#include <new>
#include <span>

#include "shim/os/lock.hpp"

#define MEMSTAT_EXPORT extern "C" [[gnu::visibility("default")]]

namespace memstat::hooks {

using std::align_val_t;
using std::size_t;
using Nothrow = const std::nothrow_t&;
using SignalAction = struct ::sigaction;

enum class Reach : std::uint8_t {
  exported,
  // Exported too. A C program has no definition to hide, and these are looked up later.
  cxx,
  // Exported under each of the C library's versions.
  versioned,
  // Patched into the libraries, and only where another defines it. Programs take its presence for a sign of
  // the allocator, so it cannot be exported.
  optional,
};

enum class HookId : std::uint8_t {
#define HOOK(reach, name, ...) name,
#include "shim/hooks/hooks.def"
#undef HOOK
  count,
};

struct Hook {
  const char* name;
  Reach reach;
  void (*ours)();
  // All are looked up at the start, since dlsym takes the loader's lock.
  void* next = nullptr;
};

[[gnu::visibility("hidden")]] extern std::array<Hook, static_cast<size_t>(HookId::count)> all_hooks;

enum class Mode : std::uint8_t {
  not_started,
  // We come before the C library, so the loader binds the host's calls to us.
  preloaded,
  // We were loaded later, and have patched the libraries.
  attached,
  // In the last two the hooks only forward. We were loaded later, and no more.
  loaded,
  // The host has a sanitizer, which must see every call as it was made.
  sanitized,
};
[[gnu::visibility("hidden")]] extern std::atomic<Mode> mode;

// Sets up tracking. The first hook calls it, which can be long before our constructor runs.
void start_tracking();

inline Mode ensure_tracking() {
  if (mode.load(std::memory_order_acquire) == Mode::not_started) [[unlikely]] {
    start_tracking();
  }
  return mode.load(std::memory_order_relaxed);
}

// The guard of all but the allocation hooks.
inline bool only_forwards() {
  return os::inside_memstat || ensure_tracking() >= Mode::loaded;
}

// These take the loader's lock. The definition that the host's calls reach, and the one that a hook hides.
void* first_definition(const char* name);
void* hidden_definition(const char* name);
bool is_ours(const void* address);

template <typename Function>
struct Next {
  HookId id;

  Hook& hook() const { return all_hooks[static_cast<size_t>(id)]; }
  // Null before tracking has started.
  Function* peek() const { return reinterpret_cast<Function*>(hook().next); }
  Function* get() const {
    ensure_tracking();
    return peek();
  }
  template <typename... Arguments>
  auto operator()(Arguments... arguments) const {
    return get()(arguments...);
  }
};

namespace next {
#define HOOK(reach, name, ...) inline constexpr Next<__VA_ARGS__> name{HookId::name};
#include "shim/hooks/hooks.def"
#undef HOOK
}  // namespace next

// pthread_kill as it was before glibc 2.34.
[[gnu::visibility("hidden")]] extern Hook old_pthread_kill;

}  // namespace memstat::hooks
