// The layouts are those of src/malloc/mallocng/meta.h, which musl has had since 1.2.1. Its books lie apart
// from the blocks: a list of pages with a record for each group, which has a bit for each free slot.
#include <algorithm>
#include <array>
#include <cstring>

#include "shim/libc/allocator_books.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

constexpr std::size_t kUnitBytes = 16;
constexpr std::size_t kGroupHeaderBytes = 16;
// Whatever the machine's are.
constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kMostAreas = 1 << 20;

constexpr std::array<std::uint16_t, 48> kSlotUnits = {
    1,   2,   3,   4,    5,    6,    7,    8,    9,    10,   12,   15,   18,   20,   25,   31,
    36,  42,  50,  63,   72,   84,   102,  127,  146,  170,  204,  255,  292,  340,  409,  511,
    584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191};

struct Meta {
  Address previous;
  Address next;
  Address group;
  std::uint32_t available_slots;
  std::uint32_t freed_slots;
  Address last_index : 5;
  Address is_freeable : 1;
  Address size_class : 6;
  // 0 for a group in another's slot, or in the spare end of a library's data.
  Address mapped_pages : 52;

  std::size_t slot_bytes() const {
    if (last_index == 0 && mapped_pages != 0) return mapped_pages * kPageBytes - kGroupHeaderBytes;
    return size_class < kSlotUnits.size() ? kSlotUnits[size_class] * kUnitBytes : 0;
  }
};

struct Area {
  Address check;
  Address next;
  int count;
  std::array<Meta, 101> metas;
};

// The allocator's state starts with a value from the kernel's random bytes, and so does each area.
Address find_first_area(Span libc_data, Address check) {
  constexpr std::size_t kFarthestWords = 12;
  const Address start = libc_data.start & ~(sizeof(Address) - 1);
  std::vector<Address> words((libc_data.end - start) / sizeof(Address));
  if (!read_memory(start, words.data(), words.size() * sizeof(Address))) return 0;
  for (std::size_t state = 0; state < words.size(); ++state) {
    if (words[state] != check) continue;
    for (std::size_t index = state; index < std::min(words.size(), state + kFarthestWords); ++index) {
      if (words[index] != 0 && words[index] % kPageBytes == 0 && read_memory<Address>(words[index]) == check)
        return words[index];
    }
  }
  return 0;
}

}  // namespace

// The first has the group's header too, and the last the rest of a mapping.
Span AllocatorBooks::Group::slot(std::size_t index) const {
  const Address start = span.start + kGroupHeaderBytes + index * slot_bytes;
  return {index == 0 ? span.start : start, index + 1 == slot_count ? span.end : start + slot_bytes};
}

std::optional<AllocatorBooks> AllocatorBooks::read(Span libc_data, Span) {
  Address check = 0;
  std::memcpy(&check, reinterpret_cast<const char*>(getauxval(AT_RANDOM)) + sizeof check, sizeof check);
  AllocatorBooks books;
  bool is_confirmed = false;
  Address address = find_first_area(libc_data, check);
  for (std::size_t step = 0; address != 0; ++step) {
    const std::optional<Area> area = read_memory<Area>(address);
    if (!area || step == kMostAreas) return std::nullopt;
    // The last may be being set up.
    if (area->check != check || area->count != std::ssize(area->metas)) break;
    for (std::size_t index = 0; index < area->metas.size(); ++index) {
      const Meta& meta = area->metas[index];
      const auto count = static_cast<std::uint32_t>(meta.last_index + 1);
      const std::size_t used_bytes = kGroupHeaderBytes + count * meta.slot_bytes();
      const Span span{meta.group,
                      meta.group + (meta.mapped_pages == 0 ? used_bytes : meta.mapped_pages * kPageBytes)};
      if (meta.group == 0 || meta.slot_bytes() == 0 || span.start + used_bytes > span.end) continue;
      // A group points back to its record.
      is_confirmed = is_confirmed || read_memory<Address>(meta.group) ==
                                         address + offsetof(Area, metas) + index * sizeof meta;
      books.groups_.push_back(
          {span, meta.available_slots | meta.freed_slots, count, meta.slot_bytes(), meta.mapped_pages != 0});
    }
    address = area->next;
  }
  if (!is_confirmed) return std::nullopt;
  std::ranges::sort(books.groups_, {}, [](const Group& group) { return group.span.start; });
  for (const Group& group : books.groups_) {
    if (books.heaps_.empty() || books.heaps_.back().mapped.end < group.span.start)
      books.heaps_.push_back({group.span});
    Heap& heap = books.heaps_.back();
    heap.mapped.end = std::max(heap.mapped.end, group.span.end);
    heap.chunks = heap.mapped;
  }
  return books;
}

// The innermost. Only groups of at most half a page lie in others, so the search back is short.
const AllocatorBooks::Group* AllocatorBooks::group_at(Address address) const {
  constexpr std::size_t kMostInOne = 1024;
  auto group =
      std::ranges::upper_bound(groups_, address, {}, [](const Group& each) { return each.span.start; });
  for (std::size_t step = 0; group != groups_.begin() && step < kMostInOne; ++step) {
    if (address < (--group)->span.end) return &*group;
    if (group->is_mapping) break;
  }
  return nullptr;
}

Span AllocatorBooks::chunk_of(Address block, std::size_t bytes, const std::optional<AllocatorBooks>& books) {
  if (const Group* group = books ? books->group_at(block) : nullptr) {
    const std::size_t index = (block - group->span.start - kGroupHeaderBytes) / group->slot_bytes;
    // The group may be older than the block.
    if (index < group->slot_count && block + bytes <= group->slot(index).end) return group->slot(index);
  }
  return {block, block + std::max(kUnitBytes, (bytes + kUnitBytes - 1) & ~(kUnitBytes - 1))};
}

// Here the span may start anywhere. A slot that holds a group is no chunk.
Address AllocatorBooks::walk(Span span, const std::function<void(Span, bool)>& visit) {
  for (Address at = span.start; at < span.end;) {
    const auto next =
        std::ranges::upper_bound(groups_, at, {}, [](const Group& each) { return each.span.start; });
    const Address next_start = next == groups_.end() ? span.end : next->span.start;
    const Group* group = group_at(at);
    if (group == nullptr) {
      at = next_start;
      continue;
    }
    const std::size_t offset = std::max(at - group->span.start, kGroupHeaderBytes) - kGroupHeaderBytes;
    const std::size_t index = std::min<std::size_t>(offset / group->slot_bytes, group->slot_count - 1);
    const Span slot = group->slot(index);
    if (slot.start == at && slot.end <= std::min(next_start, span.end))
      visit(slot, (group->free_slots >> index & 1) != 0);
    at = std::min(slot.end, next_start);
  }
  return span.end;
}

bool AllocatorBooks::for_each_used_chunk(const Heap& heap, const std::function<void(Span)>& visit) {
  walk(heap.chunks, [&](Span chunk, bool is_free) {
    if (!is_free) visit(chunk);
  });
  return true;
}

// The books know of every free slot and every mapping.
bool AllocatorBooks::misses_cached_chunks() const {
  return false;
}

void AllocatorBooks::for_each_fast_chunk(const std::function<void(Span)>&) {}

std::optional<Span> AllocatorBooks::mapped_chunk_at(Address) {
  return std::nullopt;
}

}  // namespace memstat::os
