// What the C library's allocator says of its own memory, which no hook sees it map. Everything is read
// through the kernel and checked, since threads go on allocating. No lock of the allocator's is taken.
// These allocate, so they are not for hooks.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

// A chunk is a block with its header and padding. Its span starts with the header. These sizes are glibc's.
inline constexpr std::size_t kChunkHeaderBytes = 8;
inline constexpr std::size_t kSmallestChunkBytes = 32;

constexpr std::size_t chunk_bytes(std::size_t block_bytes) {
  const std::size_t bytes = (block_bytes + kChunkHeaderBytes + 15) & ~std::size_t{15};
  return bytes < kSmallestChunkBytes ? kSmallestChunkBytes : bytes;
}

struct Heap {
  Span mapped;
  // All chunks lie here, one after the other, but for what the host has taken by sbrk.
  Span chunks;
  // The free space that follows them.
  Span top;
};

class AllocatorBooks {
 public:
  // `libc_data` is the library's writable segment, and `program_heap` the brk heap. Empty where the layout is
  // not one that we know, the kernel refuses, or nothing has been allocated yet.
  static std::optional<AllocatorBooks> read(Span libc_data, Span program_heap);

  // By address.
  const std::vector<Heap>& heaps() const { return heaps_; }
  // 0 for an allocator without arenas.
  std::size_t arena_count() const { return arenas_.size(); }
  // Free chunks in the threads' caches then look as if in use.
  bool misses_cached_chunks() const;

  // Reading avoids the pages for which this is true, so that it brings none back from swap.
  std::function<bool(Address)> is_absent = [](Address) { return false; };

  // Calls visit(chunk, is_free) from the chunk at the span's start on. Gives the span's end, or where a
  // header made no sense. The chunks of for_each_fast_chunk look as if in use.
  Address walk(Span span, const std::function<void(Span, bool)>& visit);
  // The same for the chunks in use of a whole heap, which goes back a little where the heap changed under it.
  // False where some of it could not be read.
  bool for_each_used_chunk(const Heap& heap, const std::function<void(Span)>& visit);
  // The small free chunks that are only on lists. In no order.
  void for_each_fast_chunk(const std::function<void(Span)>& visit);

  // The chunk that is mapped for itself at this page, if any.
  std::optional<Span> mapped_chunk_at(Address page);

  // The chunk of a block in use. Without books it may be too small.
  static Span chunk_of(Address block, std::size_t bytes, const std::optional<AllocatorBooks>& books);

 private:
  // musl's chunks are the equal slots of a group, which is a mapping or a slot of another group.
  struct Group {
    Span span;
    std::uint32_t free_slots;
    std::uint32_t slot_count;
    std::size_t slot_bytes;
    bool is_mapping;

    Span slot(std::size_t index) const;
  };
  const Group* group_at(Address address) const;

  bool add_heaps(Address arena, Span program_heap);
  std::optional<Address> word_at(Address address) {
    if (address - window_.start >= window_.end - window_.start && !move_window(address)) return std::nullopt;
    return window_words_[(address - window_.start) / sizeof address];
  }
  bool move_window(Address address);
  bool is_in_thread_cache(Span chunk);
  bool is_in_a_heap(Address address) const;

  int release_ = 0;
  std::vector<Address> arenas_;
  std::vector<Heap> heaps_;
  // By address.
  std::vector<Group> groups_;
  // Sorted. The random key that marks a chunk in a thread's cache is one of them.
  std::vector<Address> possible_keys_;
  // A copy of the memory that was read last, and how far the next may go.
  Span window_;
  std::vector<Address> window_words_;
  Address read_limit_ = 0;
};

// Where a thread's stack ends here, the start of the thread's control block.
std::optional<Address> control_block_below(Address end);

// The C library keeps the stacks of ended threads for later ones.
inline bool is_stack_end(Address end) {
  return control_block_below(end).has_value();
}

}  // namespace memstat::os
