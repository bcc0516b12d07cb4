#include "shim/track/mappings.hpp"

#include "shim/track/losses.hpp"

namespace memstat::track {
namespace {

// One for each Mapper.
using RangeMaps = std::array<RangeMap, 2>;

// Built on first use and never destroyed: hooks run before constructors and after destructors.
alignas(RangeMap) unsigned char storage[sizeof(RangeMaps)];
constinit RangeMaps* the_ranges = nullptr;
constinit std::atomic<Generation> reservations{0};

bool is_committed(const Owner& owner, bool accessible) {
  return accessible && owner.rule != CommitRule::never;
}

}  // namespace

Generation present_generation() {
  return reservations;
}

Mappings::Mappings(Mapper mapper) : guard_(os::Lock::mappings) {
  if (guard_.torn_by_fork()) note_loss(Loss::forked_mid_update);
  if (guard_.torn_by_fork() || the_ranges == nullptr) the_ranges = new (storage) RangeMaps;
  ranges_ = &(*the_ranges)[static_cast<std::size_t>(mapper)];
}

bool Mappings::covers(os::Address start, os::Address end) const {
  os::Address covered_bytes = 0;
  ranges_->for_each_within(start, end, [&](const Range& part) { covered_bytes += part.end - part.start; });
  return covered_bytes == end - start;
}

void Mappings::map(os::Address start, os::Address end, Owner owner, bool accessible) {
  owner.reservation = ++reservations;
  ranges_->assign({start, end, owner, is_committed(owner, accessible)});
}

void Mappings::map_fixed(os::Address start, os::Address end, Owner gap_owner, bool accessible) {
  os::Address gap_start = start;
  const auto fill_gap = [&](os::Address gap_end) {
    if (gap_owner.site != 0 && gap_start < gap_end) map(gap_start, gap_end, gap_owner, accessible);
  };
  ranges_->for_each_within(start, end, [&](const Range& part) {
    fill_gap(part.start);
    gap_start = part.end;
    const bool committed = is_committed(part.owner, accessible);
    if (committed == part.committed) return;
    Owner owner = part.owner;
    if (owner.rule != CommitRule::accessible) owner.java_stack = committed ? gap_owner.java_stack : 0;
    ranges_->assign({part.start, part.end, owner, committed});
  });
  fill_gap(end);
}

void Mappings::protect(os::Address start, os::Address end, bool accessible) {
  ranges_->for_each_within(start, end, [&](const Range& part) {
    if (part.owner.rule != CommitRule::accessible || part.committed == accessible) return;
    ranges_->assign({part.start, part.end, part.owner, accessible});
  });
}

void Mappings::unmap(os::Address start, os::Address end, Generation begun) {
  const Generation newer_count = reservations - begun;
  ranges_->for_each_within(start, end, [&](const Range& part) {
    if (part.owner.reservation - begun - 1 >= newer_count) ranges_->erase(part.start, part.end);
  });
}

std::optional<Range> Mappings::find(os::Address address) const {
  const std::optional<Range> range = ranges_->next(address);
  return range && range->start <= address ? range : std::nullopt;
}

os::Address Mappings::end_of_mapping(os::Address start) const {
  const std::optional<Range> first = find(start);
  os::Address end = start;
  for (auto part = first; part && part->owner == first->owner; part = find(end)) {
    end = part->end;
  }
  return end;
}

void Mappings::remap(const std::optional<Range>& old, os::Span unmapped, os::Span now, Generation begun) {
  if (now.start == unmapped.start && now.end <= unmapped.end) return unmap(now.end, unmapped.end, begun);
  unmap(unmapped.start, unmapped.end, begun);
  // The kernel moves one mapping at a time, so the first page speaks for all.
  old ? map(now.start, now.end, old->owner, old->committed) : ranges_->erase(now.start, now.end);
}

std::vector<Range> copy_ranges(Mapper mapper) {
  constexpr std::size_t kRangesAtOnce = 512;
  std::vector<Range> copy;
  for (os::Address from = 0;;) {
    if (copy.capacity() < copy.size() + kRangesAtOnce) copy.reserve(copy.size() * 2 + kRangesAtOnce);
    Mappings mappings(mapper);
    for (std::size_t count = 0; count < kRangesAtOnce; ++count) {
      std::optional<Range> range = mappings.ranges().next(from);
      if (!range) return copy;
      range->start = std::max(range->start, from);
      from = range->end;
      copy.push_back(*range);
    }
  }
}

}  // namespace memstat::track
