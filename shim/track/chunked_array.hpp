#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "shim/os/own_memory.hpp"

namespace memstat::track {

// A large table that takes address space only as it fills: a host that locks its memory, or limits its
// address space, would pay for all of a static one. Elements start as zero bytes, and never move.
template <typename T, std::size_t Capacity>
class ChunkedArray {
 public:
  // Makes the index usable, for any thread. False where memory has run out. Its user serialises the calls.
  bool reserve(std::size_t index) {
    if (index >= Capacity) return false;
    std::atomic<T*>& chunk = chunks_[index / kChunkSize];
    if (index >= kChunkSize && chunk == nullptr) {
      chunk = static_cast<T*>(os::allocate_pages_permanently(kChunkSize * sizeof(T)));
    }
    return index < kChunkSize || chunk != nullptr;
  }

  T& operator[](std::size_t index) {
    if (index < kChunkSize) [[likely]] {
      return first_[index];
    }
    return chunks_[index / kChunkSize].load(std::memory_order_acquire)[index % kChunkSize];
  }

 private:
  static constexpr std::size_t kChunkSize = 2048;

  // Most processes need no more, and then pay for no extra load.
  std::array<T, kChunkSize> first_{};
  std::array<std::atomic<T*>, (Capacity + kChunkSize - 1) / kChunkSize> chunks_{};
};

}  // namespace memstat::track
