// How many arena bytes a thread takes and gives back. A chunk comes from one of HotSpot's pools or, failing
// that, from malloc, so both are watched. Nothing here calls malloc.
#pragma once

#include <array>
#include <atomic>

#include "report/usage.hpp"
#include "shim/hotspot/chunk_pools.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::hotspot::jit {

class ChunkTraffic {
 public:
  // False where the pools or the chunks' tag are not known.
  bool open();

  // For every thread that is about to release the pools' lock, which serialises the calls. Gives the payload
  // that the thread took while it held the lock; negative where it gave some back.
  Bytes taken_from_pools();
  bool has_seen_pools() const { return has_seen_pools_.load(std::memory_order_relaxed); }

  // The payload of a block that is a chunk, and 0 for any other.
  Bytes payload_of_block(track::AccountId account, std::size_t bytes);

 private:
  struct Pool {
    os::Address head = 0;
    Bytes payload_bytes = 0;
    // As the lock's last holder left it.
    os::Address first_chunk = 0;
  };

  static constexpr Bytes kLargestHeaderBytes = 32;

  std::array<Pool, std::tuple_size_v<ChunkPools>> pools_{};
  std::atomic<bool> has_seen_pools_{false};
  track::TagCode chunk_tag_ = track::kNoTag;
  std::atomic<Bytes> header_bytes_{kLargestHeaderBytes};
};

}  // namespace memstat::hotspot::jit
