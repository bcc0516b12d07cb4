#pragma once

#include <functional>

#include "shim/libc/allocator_books.hpp"

namespace memstat::past {

struct Block {
  os::Address start;
  // What the allocator gave, which is up to 15 bytes more than was asked for, or up to a page for a large
  // one.
  std::size_t bytes;

  os::Span chunk() const { return {start - os::kChunkHeaderBytes, start + bytes}; }
};

// Lists the blocks in use by the allocator's own books, while threads go on using it. False where some could
// not be read. It allocates, so it is not for hooks.
bool for_each_block(const std::function<void(Block)>& visit);

}  // namespace memstat::past
