// The layouts are malloc_state and malloc_chunk of malloc/malloc.c, and heap_info of malloc/arena.c.
#include <algorithm>
#include <array>
#include <bit>

#include "shim/libc/allocator_books.hpp"
#include "shim/libc/libc.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

constexpr std::size_t kWord = sizeof(Address);
// Every arena but the first is made of heaps, each at a multiple of this size.
constexpr std::size_t kHeapSpanBytes = std::size_t{64} << 20;
constexpr std::size_t kMostArenas = 1 << 14;
constexpr std::size_t kMostHeaps = 1 << 16;
constexpr std::size_t kLargestCachedBytes = 1040;

// Releases of glibc.
constexpr int kFirstWithCaches = 26;
constexpr int kFirstWithCacheKeys = 29;
constexpr int kFirstWithMixedLinks = 32;

// The low bits of a chunk's size.
enum : Address { kPreviousInUse = 1, kMapped = 2, kFlags = 15 };

// An arena from its fast bins on. What comes before them differs between versions.
struct Arena {
  std::array<Address, 10> fast_bins;
  Address top;
  Address last_remainder;
  std::array<Address, 254> bins;
  std::array<std::uint32_t, 4> bin_map;
  Address next;
  Address next_free;
  std::array<std::size_t, 3> counts;
};

struct HeapHeader {
  Address arena;
  Address previous;
  std::size_t used_bytes;
  std::size_t accessible_bytes;
};

// glibc points to the word before a chunk's header.
Address header_of(Address chunk) {
  return chunk + kWord;
}

Address first_header_after(Address address) {
  return header_of((address + 15) & ~Address{15});
}

// An empty bin points to itself, and the last is never used.
bool is_empty_bin(Address address, Address forward, Address back) {
  return forward == address - 2 * kWord && back == forward;
}

constexpr std::size_t kLastBinOffset = offsetof(Arena, bin_map) - 2 * kWord;

// From 2.32, a link in a list of small chunks is mixed with its own address.
Address reveal(Address link, Address place) {
  return link ^ (place >> 12);
}

// A thread's cache has a count for each of 64 sizes, of one byte before 2.30, and then their lists.
bool has_chunk(Address cache, Span chunk, int release) {
  constexpr std::size_t kSizes = 64;
  constexpr int kMostInList = 1 << 16;
  const std::size_t counts_bytes = release < 30 ? kSizes : 2 * kSizes;
  if ((read_memory<Address>(cache - kWord).value_or(0) & ~kFlags) !=
      chunk_bytes(counts_bytes + kSizes * kWord))
    return false;
  Address link = cache + counts_bytes + (chunk.end - chunk.start - kSmallestChunkBytes) / 16 * kWord;
  for (int step = 0; step < kMostInList && link != 0 && link != chunk.start + kWord; ++step) {
    link = read_memory<Address>(link).value_or(0);
  }
  return link == chunk.start + kWord;
}

// Where our view of an arena starts, given glibc's pointer to it.
std::optional<Address> arena_at(Address pointer) {
  for (const Address arena : {pointer + 2 * kWord, pointer + kWord}) {
    const auto bin = read_memory<std::array<Address, 2>>(arena + kLastBinOffset);
    if (bin && is_empty_bin(arena + kLastBinOffset, (*bin)[0], (*bin)[1])) return arena;
  }
  return std::nullopt;
}

}  // namespace

std::optional<AllocatorBooks> AllocatorBooks::read(Span libc_data, Span program_heap) {
  const Address start = libc_data.start & ~(kWord - 1);
  std::vector<Address> words((libc_data.end - start) / kWord);
  if (!read_memory(start, words.data(), words.size() * kWord)) return std::nullopt;
  AllocatorBooks books;
  books.release_ = glibc_release();
  Address main_arena = 0;
  for (std::size_t index = 0; index + 1 < words.size(); ++index) {
    const Address address = start + index * kWord;
    if (is_empty_bin(address, words[index], words[index + 1])) main_arena = address - kLastBinOffset;
    if (words[index] >> kAddressBits != 0) books.possible_keys_.push_back(words[index]);
  }
  std::ranges::sort(books.possible_keys_);

  // The arenas form a ring.
  for (std::optional<Address> arena = main_arena; books.arenas_.empty() || arena != main_arena;) {
    if (!arena || *arena == 0 || books.arenas_.size() == kMostArenas) return std::nullopt;
    books.arenas_.push_back(*arena);
    // A heap can be unmapped while it is read.
    for (int attempt = 0; attempt < 3 && !books.add_heaps(*arena, program_heap); ++attempt) {
    }
    arena = arena_at(read_memory<Address>(*arena + offsetof(Arena, next)).value_or(0));
  }
  std::ranges::sort(books.heaps_, {}, [](const Heap& heap) { return heap.mapped.start; });
  return books;
}

bool AllocatorBooks::add_heaps(Address arena, Span program_heap) {
  const Address top = header_of(read_memory<Address>(arena + offsetof(Arena, top)).value_or(0));
  const std::optional<Address> top_size = read_memory<Address>(top);
  if (!top_size) return false;
  Span free_end{top, top - kWord + (*top_size & ~kFlags)};
  if (arena == arenas_.front()) {
    // Where brk fails, the first arena goes on in mappings that it keeps no list of.
    if (top < program_heap.start || top >= program_heap.end) free_end = {program_heap.end, program_heap.end};
    free_end.end = std::min(free_end.end, program_heap.end);
    if (program_heap.start != program_heap.end) {
      heaps_.push_back({program_heap, {first_header_after(program_heap.start), free_end.start}, free_end});
    }
    return true;
  }
  std::vector<Heap> found;
  for (Address start = top & ~(kHeapSpanBytes - 1); start != 0;) {
    const HeapHeader header = read_memory<HeapHeader>(start).value_or(HeapHeader{});
    if (arena - header.arena > 2 * kWord || header.used_bytes > header.accessible_bytes ||
        header.accessible_bytes > kHeapSpanBytes || header.previous % kHeapSpanBytes != 0 ||
        found.size() == kMostHeaps) {
      return false;
    }
    // Chunks follow the heap's header or, in an arena's first heap, the arena that comes after it.
    const Address first = first_header_after(header.previous == 0 ? arena + sizeof(Arena)
                                                                  : start + header.arena % kHeapSpanBytes);
    const Address end = start + header.accessible_bytes;
    const Address chunks_end = found.empty() ? top : start + header.used_bytes;
    found.push_back({{start, end}, {first, chunks_end}, {std::min(chunks_end, end), end}});
    start = header.previous;
  }
  heaps_.insert(heaps_.end(), found.begin(), found.end());
  return true;
}

// Where chunks are small, several pages in one call are cheaper than a call for each.
bool AllocatorBooks::move_window(Address address) {
  constexpr std::size_t kMostBytes = 64 << 10;
  const bool reads_ahead = address - window_.end < page_bytes();
  Span wanted{page_floor(address), page_floor(address) + page_bytes()};
  window_ = {};
  if (is_absent(address)) return false;
  while (reads_ahead && wanted.end < read_limit_ && wanted.end - wanted.start < kMostBytes &&
         !is_absent(wanted.end)) {
    wanted.end += page_bytes();
  }
  window_words_.resize(kMostBytes / kWord);
  if (read_memory(wanted.start, window_words_.data(), wanted.end - wanted.start)) window_ = wanted;
  return window_.end != 0;
}

bool AllocatorBooks::is_in_a_heap(Address address) const {
  const auto heap =
      std::ranges::upper_bound(heaps_, address, {}, [](const Heap& each) { return each.mapped.end; });
  return heap != heaps_.end() && address >= heap->mapped.start;
}

// Such a chunk holds a link and the key. Before 2.34 the key is the cache's own address.
bool AllocatorBooks::is_in_thread_cache(Span chunk) {
  if (chunk.end - chunk.start > kLargestCachedBytes || release_ < kFirstWithCacheKeys) return false;
  const Address block = chunk.start + kWord;
  const Address link = word_at(block).value_or(0);
  const bool is_mixed = release_ >= kFirstWithMixedLinks;
  const Address next = is_mixed ? reveal(link, block) : link;
  if (next % 16 != 0 || (next != 0 && !is_in_a_heap(next))) return false;
  const Address key = word_at(block + kWord).value_or(0);
  if (is_mixed) return is_in_a_heap(key) || std::ranges::binary_search(possible_keys_, key);
  // Many a block in use starts with two such pointers, so the cache itself is asked.
  return key % 16 == 0 && is_in_a_heap(key) && has_chunk(key, chunk, release_);
}

bool AllocatorBooks::misses_cached_chunks() const {
  return release_ >= kFirstWithCaches && release_ < kFirstWithCacheKeys;
}

Address AllocatorBooks::walk(Span span, const std::function<void(Span, bool)>& visit) {
  read_limit_ = span.end;
  Address start = span.start;
  while (start < span.end) {
    const std::size_t bytes = word_at(start).value_or(0) & ~kFlags;
    if (bytes < kSmallestChunkBytes || bytes > span.end - start) {
      // A heap that was left behind ends in two short markers, and the top can have come nearer meanwhile.
      const bool is_top = bytes != 0 && bytes < kHeapSpanBytes && (start - kWord + bytes) % page_bytes() == 0;
      if (is_top || span.end - start < 2 * kSmallestChunkBytes) start = span.end;
      break;
    }
    const Span chunk{start, start + bytes};
    const bool is_cached = is_in_thread_cache(chunk);
    // A free chunk repeats its size at its end.
    const std::optional<Address> last_word = word_at(chunk.end - kWord);
    const std::optional<Address> next_size = word_at(chunk.end);
    const bool is_free = (next_size.value_or(0) & kPreviousInUse) == 0;
    if (!next_size || (is_free && last_word != bytes)) break;
    visit(chunk, is_free || is_cached);
    start = chunk.end;
  }
  read_limit_ = 0;
  return start;
}

bool AllocatorBooks::for_each_used_chunk(const Heap& heap, const std::function<void(Span)>& visit) {
  // Chunks in use keep their places, so the walk starts again from one of the last few.
  std::array<Address, 64> recent;
  recent.fill(heap.chunks.start);
  std::size_t visited = 0;
  Address visited_end = 0;
  Address from = heap.chunks.start;
  for (std::size_t steps_back = 1;; steps_back *= 4) {
    const std::size_t visited_before = visited;
    window_ = {};
    const Address stop = walk({from, heap.chunks.end}, [&](Span chunk, bool is_free) {
      if (is_free || chunk.start < visited_end) return;
      recent[visited++ % recent.size()] = chunk.start;
      visited_end = chunk.end;
      visit(chunk);
    });
    if (stop >= heap.chunks.end) return true;
    if (visited != visited_before) steps_back = 1;
    if (steps_back > recent.size()) return false;
    from = recent[(visited - steps_back) % recent.size()];
  }
}

void AllocatorBooks::for_each_fast_chunk(const std::function<void(Span)>& visit) {
  for (const Address arena : arenas_) {
    const auto heads = read_memory<decltype(Arena::fast_bins)>(arena);
    for (std::size_t bin = 0; heads && bin < heads->size(); ++bin) {
      const std::size_t bytes = kSmallestChunkBytes + 16 * bin;
      // A list that changes while it is read can lead in a circle, which meets this mark again.
      Address mark = 0;
      std::size_t steps = 0;
      for (Address chunk = (*heads)[bin]; chunk != mark && chunk % 16 == 0 && is_in_a_heap(chunk);) {
        const Address header = header_of(chunk);
        const std::optional<Address> link = word_at(header + kWord);
        if (!link || (word_at(header).value_or(0) & ~kFlags) != bytes) break;
        visit({header, header + bytes});
        if (std::has_single_bit(++steps)) mark = chunk;
        chunk = is_in_a_heap(*link) ? *link : reveal(*link, header + kWord);
      }
    }
  }
}

std::optional<Span> AllocatorBooks::mapped_chunk_at(Address page) {
  const Address size = word_at(page + kWord).value_or(0);
  if (word_at(page) != 0 || size % page_bytes() != kMapped || size < page_bytes() ||
      size >> kAddressBits != 0)
    return std::nullopt;
  return Span{header_of(page), page + (size & ~kFlags)};
}

Span AllocatorBooks::chunk_of(Address block, std::size_t bytes, const std::optional<AllocatorBooks>&) {
  return {block - kChunkHeaderBytes, block - kChunkHeaderBytes + chunk_bytes(bytes)};
}

// The top of a stack holds the thread's control block.
std::optional<Address> control_block_below(Address end) {
  constexpr ControlBlockMarks kMarks = kControlBlockMarks;
  const Address start = end - kMarks.depth_bytes;
  const auto words = read_memory<std::array<Address, kMarks.depth_bytes / kWord>>(start);
  for (std::size_t index = 0; words && index + kMarks.words[1] < words->size();
       index += kMarks.alignment_bytes / kWord) {
    const Address target = start + (index + kMarks.target_word) * kWord;
    if ((*words)[index + kMarks.words[0]] == target && (*words)[index + kMarks.words[1]] == target)
      return start + index * kWord;
  }
  return std::nullopt;
}

}  // namespace memstat::os
