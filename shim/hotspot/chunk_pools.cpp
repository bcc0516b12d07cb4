#include "shim/hotspot/chunk_pools.hpp"

#include <algorithm>

#include "shim/hotspot/libjvm.hpp"
#include "shim/os/files.hpp"

namespace memstat::hotspot {
namespace {

ChunkPool read_pool(os::Address start, std::size_t size_offset, bool size_includes_header) {
  return {start, os::read_memory<std::size_t>(start + size_offset).value_or(0), size_includes_header};
}

bool is_plausible(const ChunkPool& pool) {
  return pool.size_bytes >= 128 && pool.size_bytes <= (1 << 20) && pool.size_bytes % sizeof(os::Address) == 0;
}

}  // namespace

std::optional<ChunkPools> find_chunk_pools() {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr) return std::nullopt;
  constexpr std::size_t kWord = sizeof(os::Address);
  constexpr std::array kPointers = {JvmSymbol::large_chunk_pool, JvmSymbol::medium_chunk_pool,
                                    JvmSymbol::small_chunk_pool, JvmSymbol::tiny_chunk_pool};
  const Extent array = (*jvm)[JvmSymbol::chunk_pools];
  ChunkPools pools;
  for (std::size_t index = 0; index < pools.size(); ++index) {
    // A pool has its first chunk, in JDK 20 a count, and then the size.
    if (const std::size_t pool_bytes = array.size / pools.size();
        pool_bytes == 2 * kWord || pool_bytes == 3 * kWord) {
      pools[index] = read_pool(array.start + index * pool_bytes, pool_bytes - kWord, false);
    } else if (const Extent pointer = (*jvm)[kPointers[index]]; pointer.size == kWord) {
      pools[index] = read_pool(*reinterpret_cast<const os::Address*>(pointer.start), 3 * kWord, true);
    }
  }
  return std::ranges::all_of(pools, is_plausible) ? std::optional(pools) : std::nullopt;
}

}  // namespace memstat::hotspot
