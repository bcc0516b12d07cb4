// The few locks of HotSpot's whose release is of interest.
#pragma once

#include <pthread.h>

#include <atomic>

#include "shim/os/system.hpp"

namespace memstat::hotspot {

// On Arm, glibc's is a word larger.
inline constexpr std::size_t kSmallestMutexBytes = 40;

// An object that has a mutex at or near its start. The mutex of no other object can be so close.
class WatchedLock {
 public:
  void watch(os::Address object) { object_ = object; }
  bool holds(const pthread_mutex_t* mutex) const {
    return os::address_of(mutex) - object_.load(std::memory_order_acquire) < kSmallestMutexBytes;
  }

 private:
  std::atomic<os::Address> object_{0};
};

// A cache line of its own, since every unlock in the process reads it.
struct alignas(64) WatchedLocks {
  WatchedLock chunk_pools;
  WatchedLock queues;
  WatchedLock vm_operations;

  bool include(const pthread_mutex_t* mutex) const {
    return chunk_pools.holds(mutex) || queues.holds(mutex) || vm_operations.holds(mutex);
  }
};

[[gnu::visibility("hidden")]] inline constinit WatchedLocks watched_locks;

}  // namespace memstat::hotspot
