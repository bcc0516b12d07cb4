// How much of the allocator's resident memory is free by its own books. The rest of what no counted block
// covers belongs to blocks that we never saw. Only inside run_exclusively.
#pragma once

#include <optional>

#include "report/usage.hpp"
#include "shim/libc/allocator_books.hpp"
#include "shim/libc/libc.hpp"
#include "shim/proc/address_space.hpp"

namespace memstat::dump {

// Those of the C library's allocator. Empty where they cannot be read.
std::optional<os::AllocatorBooks> read_allocator_books();

// Looks only between the counted blocks, so a heap without gaps costs nothing.
class FreeChunks {
 public:
  FreeChunks(os::AllocatorBooks& books, os::ResidentPages& pages);

  // Call it for each counted block's chunk, in order of address.
  void pass(os::Span chunk) {
    if (chunk.start - last_.end >= os::this_libc.smallest_chunk_bytes || chunk.start >= heap_end_)
      look_before(chunk.start);
    last_ = chunk;
  }
  Bytes finish();

 private:
  void look_before(os::Address address);
  void add(os::Span free) { bytes_ += pages_.bytes_in(free.start, free.end); }

  os::AllocatorBooks& books_;
  os::ResidentPages& pages_;
  std::size_t heap_index_ = 0;
  os::Address heap_end_ = 0;
  os::Span last_;
  Bytes bytes_ = 0;
};

// The chunks in use that hold no counted block, by address. Empty unless the C library has such blocks of its
// own.
std::vector<os::Span> find_unseen_chunks(std::optional<os::AllocatorBooks>& books);

// jemalloc's or tcmalloc's sum of its blocks in use, less the counted ones that it is told of.
class UnseenBlocks {
 public:
  UnseenBlocks();

  void pass(std::size_t counted_bytes);
  // Empty where the allocator keeps no such sum, or cannot be asked from this thread.
  std::optional<Bytes> finish() const;

 private:
  std::optional<Bytes> in_use_bytes_;
  Bytes counted_bytes_ = 0;
};

// Looks up the allocator's functions for that. It takes the loader's lock.
void find_allocator_statistics();

}  // namespace memstat::dump
