#include "shim/past/chunks.hpp"

#include <algorithm>
#include <vector>

#include "shim/past/unclaimed.hpp"
#include "shim/snapshot/free_space.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::past {

bool for_each_block(const std::function<void(Block)>& visit) {
  std::optional<os::AllocatorBooks> books =
      track::allocator_library.empty() ? dump::read_allocator_books() : std::nullopt;
  if (!books) return false;
  std::vector<os::Address> fast_chunks;
  books->for_each_fast_chunk([&](os::Span chunk) { fast_chunks.push_back(chunk.start); });
  std::ranges::sort(fast_chunks);

  os::ResidentPages pages;
  pages.count_shared_pages();
  books->is_absent = [&](os::Address address) { return pages.is_absent(address); };
  const auto visit_chunk = [&](os::Span chunk) {
    if (std::ranges::binary_search(fast_chunks, chunk.start)) return;
    const os::Address start = chunk.start + os::kChunkHeaderBytes;
    visit({start, chunk.end - start});
  };
  bool is_whole = true;
  for (const os::Heap& heap : books->heaps()) {
    is_whole &= books->for_each_used_chunk(heap, visit_chunk);
  }
  Unclaimed(&*books).for_each_mapped_chunk(*books, visit_chunk);
  return is_whole;
}

}  // namespace memstat::past
