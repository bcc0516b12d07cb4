// Keeps the block map and the counters in step.
#pragma once

#include "shim/os/system.hpp"
#include "shim/track/block_map.hpp"
#include "shim/track/counters.hpp"

namespace memstat::track {

[[gnu::noinline, gnu::cold]] inline void settle_stale_block(Block stale) {
  count_free(stale.account, stale.bytes);
}

[[gnu::always_inline]] inline void add_block(const void* pointer, Block block) {
  block.bytes = std::min(block.bytes, BlockMap::kMaxBytes);
  Block stale;
  if (!block_map.insert(os::address_of(pointer), block, stale)) [[unlikely]] {
    return;
  }
  if (stale.account != 0) [[unlikely]] {
    settle_stale_block(stale);
  }
  count_allocation(block.account, block.bytes);
}

// For a block that we did not see allocated. False where a hook has since recorded one at that address.
inline bool add_earlier_block(os::Address address, Block block) {
  Block newer;
  if (block_map.find(address).account != 0 || !block_map.insert(address, block, newer)) return false;
  if (newer.account != 0) return block_map.insert(address, newer, block), false;
  count_unbatched(block.account, block.bytes, 1);
  return true;
}

// For an address that our private heap is about to use. A block that was freed past the hooks can have left
// its record there, and free would then hand ours to the host's allocator.
inline void clear_stale_block(const void* pointer) {
  const Block stale = block_map.take(os::address_of(pointer));
  if (stale.account != 0) count_unbatched(stale.account, stale.bytes, -1);
}

// Gives the block that was recorded there, if any.
[[gnu::always_inline]] inline Block remove_block(const void* pointer) {
  const Block block = block_map.take(os::address_of(pointer));
  if (block.account != 0) [[likely]] {
    count_free(block.account, block.bytes);
  }
  return block;
}

}  // namespace memstat::track
