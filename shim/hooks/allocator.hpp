// What the allocation hooks share: the real allocator, and the record of each block.
#pragma once

#include <cstddef>

#include "shim/classify/attribution.hpp"
#include "shim/elf/module.hpp"
#include "shim/hooks/next.hpp"
#include "shim/track/blocks.hpp"

namespace memstat::hooks {

// Until tracking starts these are stubs that start it, so the two busiest hooks need no check for that.
struct RealAllocator {
  void* (*malloc)(std::size_t);
  void (*free)(void*);
  // The library that they are in, unless that is glibc. Its own mappings back blocks that are already
  // counted.
  os::Placement library;
};

[[gnu::visibility("hidden")]] extern RealAllocator real_allocator;

void find_real_allocator();
// Starts tracking too. Only the first call does anything.
void choose_how_to_serve_new();

// For a caller that is a wrapper, is in libjvm, or has not been seen yet.
void* record_by_walking(void* block, std::size_t bytes, const os::Caller& caller,
                        track::AccountId resized = 0);

[[gnu::always_inline]] inline void* record(void* block, std::size_t bytes, const os::Caller& caller) {
  if (block == nullptr) [[unlikely]] {
    return nullptr;
  }
  const track::AccountId account = classify::direct_account(classify::first_step(caller));
  if (account == 0) return record_by_walking(block, bytes, caller);
  track::add_block(block, {account, bytes});
  return block;
}

// From the private heap.
void* allocate_own(std::size_t bytes, std::size_t alignment = 16);
void* allocate_aligned(std::size_t alignment, std::size_t bytes, const os::Caller& caller);
void release_unrecorded(void* block);

[[gnu::always_inline]] inline void release(void* block) {
  // glibc's header, which it would otherwise wait for after we have waited for our cell.
  __builtin_prefetch(reinterpret_cast<const void*>(os::address_of(block) - sizeof(std::size_t)));
  if (track::remove_block(block).account != 0) [[likely]] {
    real_allocator.free(block);
  } else {
    release_unrecorded(block);
  }
}

}  // namespace memstat::hooks
