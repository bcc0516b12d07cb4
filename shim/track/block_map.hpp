// Remembers each live block's account and size, outside the block: a cell for each slice of the address
// space, in pages that exist only where there are blocks. Two live blocks never share a cell, so no lock is
// needed.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "shim/os/lock.hpp"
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
  static constexpr int kLeafBits = 26;
  static constexpr std::size_t kLeafSpanBytes = std::size_t{1} << kLeafBits;

  // glibc keeps blocks 32 bytes apart. For an allocator that packs them closer, call this before all else.
  void expect_tiny_blocks() { tiny_below_bytes_ = kSmallSliceBytes; }
  void account_for_own_memory() { os::adopt_pages(leaves_.data(), sizeof leaves_); }

  // False where memory has run out. `stale` gets a record that was still there, whose free bypassed us.
  [[gnu::always_inline]] bool insert(os::Address address, Block block, Block& stale) {
    Leaf* leaf = leaf_slot(address).load(std::memory_order_acquire);
    if (leaf == nullptr && (leaf = add_leaf(address)) == nullptr) [[unlikely]] {
      return false;
    }
    if (block.bytes >= kLargeSliceBytes) [[unlikely]] {
      stale = unpack_large(replace(leaf->large_cell(address), pack_large(address, block)));
    } else {
      SmallCell& cell =
          block.bytes < tiny_below_bytes_ ? leaf->tiny_cell(address) : leaf->small_cell(address);
      stale = unpack_small(replace(cell, pack_small(address, block)));
    }
    return true;
  }

  // Call it before the allocator gets the block back, since another thread may then be given the address.
  [[gnu::always_inline]] Block take(os::Address address) { return look_up<true>(address); }
  Block find(os::Address address) { return look_up<false>(address); }

  // Blocks that come or go meanwhile may be missed.
  void for_each(const std::function<void(os::Address, Block)>& visit);

  // The start of each span of kLeafSpanBytes that has ever held a block. Not for hooks.
  std::vector<os::Address> used_spans();

  std::size_t resident_bytes();

  // Gives pages without a live cell back to the kernel.
  void trim();

 private:
  using SmallCell = std::atomic<std::uint32_t>;
  using LargeCell = std::atomic<std::uint64_t>;

  static constexpr std::size_t kTinySliceBytes = 8;
  static constexpr std::size_t kSmallSliceBytes = 32;

  // A cell holds, from its low end: the block's place in its slice in units of 8 bytes, the account, the
  // size. A large cell's place has its top bit set, so that one comparison tells whether the cell is this
  // block's.
  static constexpr int kSmallPlaceBits = 2;
  static constexpr int kLargePlaceBits = 8;

  // The tiny cells are mapped only for an allocator that needs them.
  struct Leaf {
    std::array<LargeCell, kLeafSpanBytes / kLargeSliceBytes> large;
    std::array<SmallCell, kLeafSpanBytes / kSmallSliceBytes> small;
    std::array<SmallCell, kLeafSpanBytes / kTinySliceBytes> tiny;

    LargeCell& large_cell(os::Address address) { return large[address % kLeafSpanBytes / kLargeSliceBytes]; }
    SmallCell& small_cell(os::Address address) { return small[address % kLeafSpanBytes / kSmallSliceBytes]; }
    SmallCell& tiny_cell(os::Address address) { return tiny[address % kLeafSpanBytes / kTinySliceBytes]; }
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

  std::atomic<Leaf*>& leaf_slot(os::Address address) {
    return leaves_[(address >> kLeafBits) % leaves_.size()];
  }

  // A trim that began before the store may have discarded it. Either the trim is still on, or it is over and
  // the cell shows the loss. One that begins later sees the store, thanks to its barrier on all threads.
  template <typename Word>
  [[gnu::always_inline]] Word replace(std::atomic<Word>& cell, Word value) {
    const Word old = cell.load(std::memory_order_relaxed);
    cell.store(value, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (trimming_.load(std::memory_order_acquire) || cell.load(std::memory_order_relaxed) != value)
        [[unlikely]] {
      store_after_trim(cell, value);
    }
    return old;
  }

  template <typename Word>
  [[gnu::noinline, gnu::cold]] void store_after_trim(std::atomic<Word>& cell, Word value) {
    const os::Guard guard(os::Lock::block_trim);
    if (guard.torn_by_fork()) trimming_ = false;
    cell.store(value, std::memory_order_relaxed);
  }

  template <bool Clear>
  [[gnu::always_inline]] Block look_up(os::Address address) {
    Leaf* leaf = leaf_slot(address).load(std::memory_order_acquire);
    if (leaf == nullptr) [[unlikely]] {
      return {};
    }
    // The large cells come first: they are few enough to be in the cache.
    LargeCell& large = leaf->large_cell(address);
    const std::uint64_t value = large.load(std::memory_order_relaxed);
    if (static_cast<std::uint8_t>(value) == large_place(address)) [[unlikely]] {
      if constexpr (Clear) large.store(0, std::memory_order_relaxed);
      return unpack_large(value);
    }
    SmallCell* cell = &leaf->small_cell(address);
    if (tiny_below_bytes_ != 0 && leaf->tiny_cell(address).load(std::memory_order_relaxed) != 0) {
      cell = &leaf->tiny_cell(address);
    }
    const std::uint32_t small = cell->load(std::memory_order_relaxed);
    if constexpr (Clear) cell->store(0, std::memory_order_relaxed);
    return unpack_small(small);
  }

  Leaf* add_leaf(os::Address address);
  std::size_t leaf_bytes() const;
  void for_each_leaf(const std::function<void(os::Address start, Leaf&)>& visit);
  void trim_pages(os::Address start, std::size_t bytes);

  // An index into leaves_ for each leaf, so that a walk need not search the whole address space.
  static constexpr std::size_t kMaxLeaves = 16384;

  alignas(os::kLargestPageBytes)
      std::array<std::atomic<Leaf*>, std::size_t{1} << (os::kAddressBits - kLeafBits)> leaves_{};
  std::size_t tiny_below_bytes_ = 0;
  std::atomic<bool> trimming_;
  alignas(64) std::atomic<std::size_t> leaf_count_;
  std::array<std::uint32_t, kMaxLeaves> leaf_indexes_{};
};

[[gnu::visibility("hidden")]] extern BlockMap block_map;

// Trims once much has been freed since the last trim. Its user serialises the calls.
void trim_block_map_if_shrunk();

}  // namespace memstat::track
