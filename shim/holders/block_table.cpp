#include "shim/holders/block_table.hpp"

#include <algorithm>

namespace memstat::holders {
namespace {

static_assert(sizeof(Block) == 16);

// An empty block still has an address.
bool holds(const Block& block, Address address) {
  return address - block.start < std::max<std::size_t>(block.bytes, 1);
}

Address start_of(const Block& block) {
  return block.start;
}

}  // namespace

BlockTable::BlockTable(Source& source) : filter_(kFilterBits / 64) {
  constexpr std::size_t kSpareBlocks = 1 << 16;
  std::size_t count = 0;
  source.for_each([&](const Allocation&) { ++count; });
  blocks_.reserve(count + count / 4 + kSpareBlocks);
}

void BlockTable::fill(Source& source) {
  blocks_.clear();
  samples_.clear();
  source.for_each([&](const Allocation& each) {
    blocks_.push_back(Block{.start = each.start,
                            .category = each.category,
                            .origin = each.origin,
                            .backing = each.backing,
                            .bytes = std::min(each.bytes, (std::size_t{1} << Block::kSizeBits) - 1)});
    if (each.committed_bytes) committed_bytes_[each.start] = *each.committed_bytes;
  });
  std::ranges::sort(blocks_, {}, [](const Block& block) { return start_of(block); });
  for (std::size_t index = 0; index < blocks_.size(); index += kBlocksPerSample) {
    samples_.push_back(blocks_[index].start);
  }
  look_for([](const Block& block) { return block.origin != Origin::jvm; });
}

Allocation BlockTable::allocation_of(const Block& block) const {
  Allocation allocation{block.start, block.bytes, block.category, block.origin, block.backing};
  if (block.backing != Backing::malloc) {
    const auto found = committed_bytes_.find(block.start);
    if (found != committed_bytes_.end()) allocation.committed_bytes = found->second;
  }
  return allocation;
}

void BlockTable::look_for(const std::function<bool(const Block&)>& is_wanted) {
  std::ranges::fill(filter_, 0);
  highest_ = 0;
  for (const Block& block : blocks_) {
    if (!is_wanted(block)) continue;
    if (highest_ == 0) lowest_ = block.start;
    highest_ = std::max(highest_, block.end() + 1);
    const std::size_t first = start_of(block) >> kGranuleBits;
    const std::size_t last = std::min(block.end() >> kGranuleBits, first + kFilterBits);
    for (std::size_t granule = first; granule <= last; ++granule) {
      filter_[granule % kFilterBits / 64] |= std::uint64_t{1} << granule % 64;
    }
  }
}

Block* BlockTable::search(Address address) {
  // Objects that were made one after another mostly have blocks that lie so too.
  for (std::size_t index = last_found_; index < std::min(last_found_ + 2, blocks_.size()); ++index) {
    if (holds(blocks_[index], address)) return &blocks_[last_found_ = index];
  }
  const std::size_t samples_before = std::ranges::upper_bound(samples_, address) - samples_.begin();
  if (samples_before == 0) return nullptr;
  std::span part = blocks().subspan((samples_before - 1) * kBlocksPerSample);
  part = part.first(std::min(part.size(), kBlocksPerSample));
  Block& block = *std::prev(std::ranges::upper_bound(part, address, {}, start_of));
  last_found_ = &block - blocks_.data();
  return holds(block, address) ? &block : nullptr;
}

std::span<const Block> BlockTable::from(Address address) const {
  auto first = std::ranges::upper_bound(blocks_, address, {}, start_of);
  if (first != blocks_.begin() && std::prev(first)->end() > address) --first;
  return {first, blocks_.end()};
}

}  // namespace memstat::holders
