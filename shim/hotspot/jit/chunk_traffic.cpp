#include "shim/hotspot/jit/chunk_traffic.hpp"

#include <algorithm>
#include <utility>

#include "shim/hotspot/tags.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot::jit {

bool ChunkTraffic::open() {
  const std::optional<ChunkPools> pools = find_chunk_pools();
  chunk_tag_ = tag_named(category::kArenaChunk);
  if (!pools || chunk_tag_ == track::kNoTag) return false;
  std::ranges::transform(*pools, pools_.begin(), [](const ChunkPool& pool) {
    return Pool{pool.head,
                static_cast<Bytes>(pool.size_bytes - (pool.size_includes_header ? sizeof(ChunkHeader) : 0))};
  });
  return true;
}

Bytes ChunkTraffic::taken_from_pools() {
  Bytes taken_bytes = 0;
  for (Pool& pool : pools_) {
    const auto first = os::load<os::Address>(pool.head);
    const os::Address former = std::exchange(pool.first_chunk, first);
    if (first == former) continue;
    // Only the chunk that is in the pool now is read. The former one may have been freed.
    const bool came_back = first != 0 && os::load<ChunkHeader>(first).next == former;
    taken_bytes += came_back ? -pool.payload_bytes : pool.payload_bytes;
  }
  if (has_seen_pools()) return taken_bytes;
  has_seen_pools_ = true;
  return 0;
}

Bytes ChunkTraffic::payload_of_block(track::AccountId account, std::size_t bytes) {
  if (track::ledger.accounts[account].key.hotspot_tag != chunk_tag_) return 0;
  // The header's size differs between JDKs. An arena grows by no less than the first pool's payload, so the
  // least that a block has had beyond that is the header.
  const Bytes excess_bytes = static_cast<Bytes>(bytes) - pools_.front().payload_bytes;
  if (std::cmp_greater_equal(excess_bytes, sizeof(ChunkHeader)) && excess_bytes < header_bytes_) {
    header_bytes_ = excess_bytes;
  }
  return static_cast<Bytes>(bytes) - header_bytes_;
}

}  // namespace memstat::hotspot::jit
