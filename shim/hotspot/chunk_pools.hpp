// The free lists in which HotSpot keeps arena chunks between uses. Nothing here calls malloc.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "shim/arch/cpu.hpp"

namespace memstat::hotspot {

// How every chunk starts.
struct ChunkHeader {
  os::Address next;
  std::size_t payload_bytes;
};

struct ChunkPool {
  // Of the pointer to the first free chunk. It stays valid for the JVM's life.
  os::Address head = 0;
  // The size of its chunks: the payload from JDK 20, and with the header before that.
  std::size_t size_bytes = 0;
  bool size_includes_header = false;
};

using ChunkPools = std::array<ChunkPool, 4>;

// Empty before the JVM has made them, and where their layout is not one that we know.
std::optional<ChunkPools> find_chunk_pools();

}  // namespace memstat::hotspot
