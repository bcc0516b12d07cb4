// Remembers each live block's account and size, outside the block: a cell for each slice of the address
// space, in pages that exist only where there are blocks. Two live blocks never share a cell, so no lock is
// needed.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>

#include "shim/track/cells.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::track {

// No block where the account is 0.
struct Block {
  AccountId account = 0;
  std::size_t bytes = 0;
  bool operator==(const Block&) const = default;
};

class BlockMap {
 public:
  static constexpr std::size_t kLargeSliceBytes = 1024;
  // A larger block is recorded with this size.
  static constexpr std::size_t kMaxBytes = (std::size_t{1} << 38) - 1;

  // glibc keeps blocks 32 bytes apart. For an allocator that packs them closer, call this before all else.
  void expect_tiny_blocks() { tiny_below_bytes_ = kSmallSliceBytes; }

  // False where memory has run out. `stale` gets a record that was still there, whose free bypassed us.
  [[gnu::always_inline]] bool insert(os::Address address, Block block, Block& stale) {
    Leaf* leaf = find_leaf(address);
    if (leaf == nullptr && (leaf = add_leaf(address)) == nullptr) [[unlikely]] {
      return false;
    }
    if (block.bytes >= kLargeSliceBytes) [[unlikely]] {
      std::uint64_t cell = pack_large(address, block);
      if (!leaf->large.exchange(address, cell)) return false;
      stale = unpack_large(cell);
      return true;
    }
    std::uint32_t cell = pack_small(address, block);
    if (block.bytes < tiny_below_bytes_ ? !leaf->tiny.exchange(address, cell)
                                        : !leaf->small.exchange(address, cell)) {
      return false;
    }
    stale = unpack_small(cell);
    return true;
  }

  // Call it before the allocator gets the block back, since another thread may then be given the address.
  [[gnu::always_inline]] Block take(os::Address address) { return look_up<true>(address); }
  Block find(os::Address address) { return look_up<false>(address); }

  // In order of address. Blocks that come or go meanwhile may be missed. Not for hooks.
  void for_each(const std::function<void(os::Address, Block)>& visit);

  // Of the pages of cells that have been written.
  std::size_t written_bytes();

  // Gives pages without a live cell back to the kernel.
  void trim();

 private:
  static constexpr std::size_t kTinySliceBytes = 8;
  static constexpr std::size_t kSmallSliceBytes = 32;

  // A cell holds, from its low end: the block's place in its slice in units of 8 bytes, the account, the
  // size. A large cell's place has its top bit set, so that one comparison tells whether the cell is this
  // block's.
  static constexpr int kSmallPlaceBits = 2;
  static constexpr int kLargePlaceBits = 8;

  // The tiny cells are only for an allocator that needs them.
  struct Leaf {
    // The address over kLeafSpanBytes.
    os::Address number;
    Leaf* next_in_bucket;
    Cells<std::uint64_t, kLargeSliceBytes> large;
    Cells<std::uint32_t, kSmallSliceBytes> small;
    Cells<std::uint32_t, kTinySliceBytes> tiny;
    Leaf* older;
  };

  static std::uint8_t large_place(os::Address address) {
    return static_cast<std::uint8_t>(address / 8 | 0x80);
  }
  static std::uint64_t pack_large(os::Address address, Block block) {
    return (block.bytes << kAccountBits | block.account) << kLargePlaceBits | large_place(address);
  }
  static std::uint32_t pack_small(os::Address address, Block block) {
    return (block.bytes << kAccountBits | block.account) << kSmallPlaceBits | address % kSmallSliceBytes / 8;
  }
  static Block unpack(std::uint64_t without_place) {
    return {static_cast<AccountId>(without_place % kMaxAccounts), without_place >> kAccountBits};
  }
  static Block unpack_large(std::uint64_t cell) { return unpack(cell >> kLargePlaceBits); }
  static Block unpack_small(std::uint32_t cell) { return unpack(cell >> kSmallPlaceBits); }

  [[gnu::always_inline]] Leaf* find_leaf(os::Address address) const {
    const os::Address number = address / kLeafSpanBytes;
    Leaf* leaf = buckets_[number % buckets_.size()].load(std::memory_order_acquire);
    while (leaf != nullptr && leaf->number != number)
      [[unlikely]] {
        leaf = leaf->next_in_bucket;
      }
    return leaf;
  }

  template <bool Clear>
  [[gnu::always_inline]] Block look_up(os::Address address) {
    Leaf* leaf = find_leaf(address);
    if (leaf == nullptr) [[unlikely]] {
      return {};
    }
    // The large cells come first: they are few enough to be in the cache.
    if (const std::uint64_t cell = leaf->large.load(address);
        static_cast<std::uint8_t>(cell) == large_place(address)) [[unlikely]] {
      if constexpr (Clear) leaf->large.clear(address);
      return unpack_large(cell);
    }
    if (const std::uint32_t cell = tiny_below_bytes_ == 0 ? 0 : leaf->tiny.load(address)) {
      if constexpr (Clear) leaf->tiny.clear(address);
      return unpack_small(cell);
    }
    return unpack_small(leaf->small.template load<Clear>(address));
  }

  Leaf* add_leaf(os::Address address);
  static void for_each_in(Leaf& leaf, const std::function<void(os::Address, Block)>& visit);

  std::size_t tiny_below_bytes_ = 0;
  std::atomic<Leaf*> newest_leaf_{nullptr};
  // No two leaves within 64 GB of each other share one.
  std::array<std::atomic<Leaf*>, 1 << 14> buckets_{};
};

[[gnu::visibility("hidden")]] extern BlockMap block_map;

// Trims once much has been freed since the last trim. Its user serialises the calls.
void trim_block_map_if_shrunk();

}  // namespace memstat::track
