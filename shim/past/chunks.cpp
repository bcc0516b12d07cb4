#include "shim/past/chunks.hpp"

#include <algorithm>
#include <vector>

#include "shim/past/unclaimed.hpp"
#include "shim/snapshot/free_space.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::past {
namespace {

constexpr int kMostWalks = 4;

// Threads in native code go on meanwhile, and can trim a heap or delete it.
bool walk_as_it_is_now(os::Address heap_start, const std::function<void(os::Span)>& visit) {
  std::optional<os::AllocatorBooks> books = dump::read_allocator_books();
  if (!books) return false;
  os::ResidentPages pages;
  pages.count_shared_pages();
  books->is_absent = [&](os::Address address) { return pages.is_absent(address); };
  return std::ranges::all_of(books->heaps(), [&](const os::Heap& heap) {
    return heap.mapped.start != heap_start || books->for_each_used_chunk(heap, visit);
  });
}

}  // namespace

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
    os::Address visited_end = 0;
    const auto visit_once = [&](os::Span chunk) {
      if (chunk.start < visited_end) return;
      visited_end = chunk.end;
      visit_chunk(chunk);
    };
    bool is_walked = books->for_each_used_chunk(heap, visit_once);
    for (int walk = 1; !is_walked && walk < kMostWalks; ++walk) {
      is_walked = walk_as_it_is_now(heap.mapped.start, visit_once);
    }
    is_whole &= is_walked;
  }
  Unclaimed(&*books).for_each_mapped_chunk(*books, visit_chunk);
  return is_whole;
}

}  // namespace memstat::past
