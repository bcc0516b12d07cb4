// The definitions that ours hide: glibc's, or those of a library that comes after us.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <span>

#include "shim/os/lock.hpp"

#define MEMSTAT_EXPORT extern "C" [[gnu::visibility("default")]]

namespace memstat::hooks {

// Sets up tracking. The first hook calls it, which can be long before our constructor runs.
void start_tracking();
[[gnu::visibility("hidden")]] extern std::atomic<bool> tracking_started;

inline void ensure_tracking() {
  if (!tracking_started.load(std::memory_order_acquire)) [[unlikely]] {
    start_tracking();
  }
}

// One function. All are looked up before the host has threads, since dlsym takes the loader's lock.
struct NextSymbol {
  const char* name;
  void* address;

  bool is_operator() const { return name[0] == '_' && name[1] == 'Z'; }
};

std::span<NextSymbol> all_next_symbols();

// The definition that the host's calls reach. Only before the host has threads.
void* first_definition(const char* name);

template <typename Function>
struct Next {
  NextSymbol symbol;

  Function* get() const {
    ensure_tracking();
    return reinterpret_cast<Function*>(symbol.address);
  }
  template <typename... Arguments>
  auto operator()(Arguments... arguments) const {
    return get()(arguments...);
  }
};

// Declares next_NAME. The linker gathers them all in one section.
#define MEMSTAT_NEXT(name, ...)                                                                           \
  [[gnu::section("memstat_next"), gnu::used]] constinit ::memstat::hooks::Next<__VA_ARGS__> next_##name { \
    { #name, nullptr }                                                                                    \
  }

}  // namespace memstat::hooks
