// The memory that glibc maps for itself, which no hook sees. It is recognised by its headers, which are read
// through the kernel and only where they are resident. No lock of glibc's is taken.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "shim/arch/cpu.hpp"

namespace memstat::os::glibc {

// Every arena but the first is made of heaps, each at a multiple of this size.
inline constexpr std::size_t kHeapSpanBytes = std::size_t{64} << 20;

struct Heap {
  Address end = 0;
  bool starts_arena = false;
};

std::optional<Heap> heap_at(Address start);

// A block's chunk starts with its size, one word before the block.
inline constexpr std::size_t kChunkHeaderBytes = 8;

constexpr std::size_t chunk_bytes(std::size_t block_bytes) {
  return std::max<std::size_t>(32, (block_bytes + kChunkHeaderBytes + 15) & ~std::size_t{15});
}

// Whether a thread's stack ends here. glibc keeps those of ended threads for later ones.
bool is_stack_end(Address end);

}  // namespace memstat::os::glibc
