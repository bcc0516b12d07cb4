#include "shim/os/private_heap.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"

namespace memstat::os::private_heap {
namespace {

constexpr std::size_t kSlabBytes = 16 << 10;
constexpr std::size_t kSlabsPerSegment = 64;
constexpr std::size_t kLargestSmallBytes = kSlabBytes;

// Blocks of one size, a power of two.
struct Slab {
  char* memory;
  void* free_list;
  std::uint32_t block_bytes;
  std::uint32_t carved_bytes;
  std::uint32_t live;
  // Its free list may be broken, so nothing is taken from it or put back.
  bool abandoned;

  bool has_room() const { return !abandoned && (free_list != nullptr || carved_bytes < kSlabBytes); }
};

// The first slab's memory holds this header.
using Slabs = std::array<Slab, kSlabsPerSegment>;

// Either slabs or one large block.
struct Segment {
  std::atomic<Address> start;
  std::atomic<std::size_t> bytes;
  bool large;

  Slabs& slabs() const { return *reinterpret_cast<Slabs*>(start.load()); }
  Slab& slab_of(const void* block) const { return slabs()[(address_of(block) - start) / kSlabBytes]; }
};

constinit std::array<Segment, 4096> segments{};
constinit std::atomic<std::size_t> segments_used{0};
constinit std::array<Slab*, std::bit_width(kLargestSmallBytes)> current_slabs{};

template <typename Visit>
Slab* find_slab(Visit visit) {
  for (std::size_t index = 0; index < segments_used; ++index) {
    if (segments[index].bytes == 0 || segments[index].large) continue;
    Slabs& slabs = segments[index].slabs();
    const auto found = std::find_if(slabs.begin() + 1, slabs.end(), visit);
    if (found != slabs.end()) return &*found;
  }
  return nullptr;
}

class HeapGuard {
 public:
  HeapGuard() : guard_(Lock::private_heap) {
    if (!guard_.torn_by_fork()) return;
    find_slab([](Slab& slab) { return !(slab.abandoned = true); });
  }

 private:
  Guard guard_;
};

Segment* add_segment(std::size_t bytes, bool large) {
  const auto unused =
      std::ranges::find_if(segments, [](const Segment& segment) { return segment.bytes == 0; });
  if (unused == segments.end()) return nullptr;
  auto* memory = static_cast<char*>(map_pages(bytes));
  if (memory == nullptr && give_up_reserve()) memory = static_cast<char*>(map_pages(bytes));
  if (memory == nullptr) return nullptr;
  unused->large = large;
  unused->start = address_of(memory);
  for (std::size_t index = 0; !large && index < kSlabsPerSegment; ++index) {
    unused->slabs()[index].memory = memory + index * kSlabBytes;
  }
  unused->bytes = bytes;
  segments_used = std::max<std::size_t>(segments_used, unused - segments.begin() + 1);
  return &*unused;
}

// Takes no lock, since it is also asked about every block of the host's that we have no record of.
Segment* segment_of(const void* block) {
  for (std::size_t index = 0; index < segments_used; ++index) {
    const Address start = segments[index].start;
    if (address_of(block) - start < segments[index].bytes && start == segments[index].start)
      return &segments[index];
  }
  return nullptr;
}

Slab* slab_with_room(std::uint32_t block_bytes) {
  Slab* slab =
      find_slab([&](const Slab& each) { return each.block_bytes == block_bytes && each.has_room(); });
  if (slab != nullptr) return slab;
  slab = find_slab([](const Slab& each) { return each.live == 0 && !each.abandoned; });
  if (slab == nullptr) {
    const Segment* segment = add_segment(kSlabBytes * kSlabsPerSegment, false);
    if (segment == nullptr) return nullptr;
    slab = &segment->slabs()[1];
  }
  *slab = {.memory = slab->memory, .block_bytes = block_bytes};
  return slab;
}

}  // namespace

void* allocate(std::size_t bytes, std::size_t alignment) {
  if (alignment > page_bytes() || bytes > (std::size_t{1} << kAddressBits)) return nullptr;
  const HeapGuard guard;
  if (const std::size_t needed_bytes = std::max(bytes, alignment); needed_bytes > kLargestSmallBytes) {
    const Segment* segment = add_segment(page_ceiling(needed_bytes), true);
    return segment == nullptr ? nullptr : reinterpret_cast<void*>(segment->start.load());
  }
  const auto block_bytes =
      static_cast<std::uint32_t>(std::bit_ceil(std::max({bytes, alignment, std::size_t{16}})));
  Slab*& slab = current_slabs[std::countr_zero(block_bytes)];
  if (slab == nullptr || slab->block_bytes != block_bytes || !slab->has_room())
    slab = slab_with_room(block_bytes);
  if (slab == nullptr) return nullptr;
  ++slab->live;
  if (void* block = slab->free_list) {
    slab->free_list = *static_cast<void**>(block);
    return block;
  }
  slab->carved_bytes += block_bytes;
  return slab->memory + slab->carved_bytes - block_bytes;
}

std::size_t size_of(const void* block) {
  const Segment* segment = segment_of(block);
  if (segment == nullptr) return 0;
  return segment->large ? segment->bytes.load() : segment->slab_of(block).block_bytes;
}

bool release(void* block) {
  Segment* segment = segment_of(block);
  if (segment == nullptr) return false;
  const HeapGuard guard;
  if (segment->large) {
    unmap_pages(block, segment->bytes.exchange(0));
  } else if (Slab& slab = segment->slab_of(block); !slab.abandoned) {
    *static_cast<void**>(block) = slab.free_list;
    slab.free_list = block;
    --slab.live;
  }
  return true;
}

void trim() {
  const HeapGuard guard;
  find_slab([](Slab& slab) {
    if (slab.live == 0 && slab.carved_bytes != 0 && !slab.abandoned) {
      // A larger page holds other slabs too, and the kernel would discard all of it.
      if (page_bytes() <= kSlabBytes) discard_pages(slab.memory, kSlabBytes);
      slab = {.memory = slab.memory};
    }
    return false;
  });
  // The first stays for the blocks that come and go with each thread.
  for (std::size_t index = 1; index < segments_used; ++index) {
    Segment& segment = segments[index];
    if (segment.bytes == 0 || segment.large) continue;
    if (std::ranges::any_of(segment.slabs(), [](const Slab& slab) { return slab.live != 0; })) continue;
    current_slabs = {};
    unmap_pages(&segment.slabs(), segment.bytes.exchange(0));
  }
}

}  // namespace memstat::os::private_heap
