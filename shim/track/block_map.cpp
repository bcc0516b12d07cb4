#include "shim/track/block_map.hpp"

#include <vector>

#include "shim/track/losses.hpp"

namespace memstat::track {

constinit BlockMap block_map{};

BlockMap::Leaf* BlockMap::add_leaf(os::Address address) {
  const os::Guard guard(os::Lock::block_leaves);
  if (Leaf* known = find_leaf(address)) return known;
  auto* leaf = os::make_permanent<Leaf>();
  if (leaf == nullptr) {
    note_loss(Loss::out_of_memory);
    return nullptr;
  }
  leaf->number = address / kLeafSpanBytes;
  std::atomic<Leaf*>& bucket = buckets_[leaf->number % buckets_.size()];
  leaf->next_in_bucket = bucket;
  leaf->older = newest_leaf_;
  newest_leaf_ = leaf;
  return bucket = leaf;
}

// A block that is as large as its slice is the last to start in it.
void BlockMap::for_each_in(Leaf& leaf, const std::function<void(os::Address, Block)>& visit) {
  const auto visit_small = [&](os::Address slice, bool has_tiny) {
    for (os::Address at = slice; has_tiny && at < slice + kSmallSliceBytes; at += kTinySliceBytes) {
      if (const std::uint32_t cell = leaf.tiny.load(at)) visit(at, unpack_small(cell));
    }
    const std::uint32_t cell = leaf.small.may_hold(slice) ? leaf.small.load(slice) : 0;
    if (cell != 0) visit(slice + os::Address{cell} * 8 % kSmallSliceBytes, unpack_small(cell));
  };
  const os::Address start = leaf.number * kLeafSpanBytes;
  for (os::Address slice = start; slice < start + kLeafSpanBytes; slice += kLargeSliceBytes) {
    if (const bool has_tiny = leaf.tiny.may_hold(slice); has_tiny || leaf.small.may_hold(slice)) {
      for (os::Address part = slice; part < slice + kLargeSliceBytes; part += kSmallSliceBytes) {
        visit_small(part, has_tiny);
      }
    }
    const std::uint64_t cell = leaf.large.may_hold(slice) ? leaf.large.load(slice) : 0;
    if (cell != 0) visit(slice + cell * 8 % kLargeSliceBytes, unpack_large(cell));
  }
}

void BlockMap::for_each(const std::function<void(os::Address, Block)>& visit) {
  std::vector<Leaf*> leaves;
  for (Leaf* leaf = newest_leaf_; leaf != nullptr; leaf = leaf->older) {
    leaves.push_back(leaf);
  }
  std::ranges::sort(leaves, {}, &Leaf::number);
  for (Leaf* leaf : leaves) {
    for_each_in(*leaf, visit);
  }
}

void BlockMap::trim() {
  if (!can_trim_cells()) return;
  for (Leaf* leaf = newest_leaf_; leaf != nullptr; leaf = leaf->older) {
    leaf->large.trim();
    leaf->small.trim();
    leaf->tiny.trim();
  }
}

std::size_t BlockMap::written_bytes() {
  std::size_t bytes = 0;
  for (const Leaf* leaf = newest_leaf_; leaf != nullptr; leaf = leaf->older) {
    bytes += leaf->large.written_bytes() + leaf->small.written_bytes() + leaf->tiny.written_bytes();
  }
  return bytes;
}

void trim_block_map_if_shrunk() {
  // Growth counts too: blocks that come and go leave empty pages all over the allocator's free space.
  constexpr std::size_t kSlackBytes = 128 << 10;
  static constinit std::size_t trimmed_bytes = 0;
  static constinit std::int64_t most_blocks = 0;
  const std::size_t bytes = block_map.written_bytes();
  const Amount live = ledger.total_malloc.current();
  most_blocks = std::max(most_blocks, live.count);
  const bool has_grown = bytes > trimmed_bytes + trimmed_bytes / 64 + kSlackBytes;
  const bool has_emptied = bytes > kSlackBytes && live.count < most_blocks - most_blocks / 4;
  if (!has_grown && !has_emptied) return;
  block_map.trim();
  trimmed_bytes = block_map.written_bytes();
  most_blocks = live.count;
}

}  // namespace memstat::track
