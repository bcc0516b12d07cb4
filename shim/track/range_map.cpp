#include "shim/track/range_map.hpp"

#include "shim/os/own_memory.hpp"
#include "shim/track/losses.hpp"

namespace memstat::track {
namespace {

void charge(const Range& range, os::Address start, os::Address end, std::int64_t sign) {
  if (range.owner.site == 0) return;
  const std::int64_t bytes = sign * static_cast<std::int64_t>(end - start);
  charge_space(range.owner.site, bytes, range.committed ? bytes : 0);
}

bool continues(const Range& left, const Range& right) {
  return left.end == right.start && left.owner == right.owner && left.committed == right.committed;
}

}  // namespace

bool RangeMap::NodePool::top_up() {
  // A change splits one range and adds one.
  constexpr std::size_t kNeeded = 2;
  constexpr std::size_t kNodesAtOnce = 48;
  if (free_count_ >= kNeeded) return true;
  auto* nodes = static_cast<char*>(os::allocate_permanently(kNodesAtOnce * kNodeBytes));
  if (nodes == nullptr) {
    note_loss(Loss::out_of_memory);
    return false;
  }
  for (std::size_t index = 0; index < kNodesAtOnce; ++index) {
    put(nodes + index * kNodeBytes);
  }
  return true;
}

void* RangeMap::NodePool::take() {
  void* node = free_list_;
  free_list_ = *static_cast<void**>(node);
  --free_count_;
  return node;
}

void RangeMap::NodePool::put(void* node) {
  *static_cast<void**>(node) = free_list_;
  free_list_ = node;
  ++free_count_;
}

void RangeMap::cut_out(os::Address start, os::Address end) {
  for (auto each = ranges_.upper_bound(start); each != ranges_.end() && each->second.start < end;) {
    const Range old = each->second;
    charge(old, std::max(old.start, start), std::min(old.end, end), -1);
    if (old.end > end) {
      (each++)->second.start = end;
    } else {
      each = ranges_.erase(each);
    }
    if (old.start < start) ranges_.emplace(start, Range{old.start, start, old.owner, old.committed});
  }
}

void RangeMap::erase(os::Address start, os::Address end) {
  if (start < end && pool_.top_up()) cut_out(start, end);
}

void RangeMap::assign(const Range& range) {
  if (range.start >= range.end || !pool_.top_up()) return;
  cut_out(range.start, range.end);
  charge(range, range.start, range.end, 1);

  Range merged = range;
  if (const auto left = ranges_.find(range.start); left != ranges_.end() && continues(left->second, range)) {
    merged.start = left->second.start;
    ranges_.erase(left);
  }
  if (const auto right = ranges_.upper_bound(range.end);
      right != ranges_.end() && continues(range, right->second)) {
    right->second.start = merged.start;
  } else {
    ranges_.emplace(merged.end, merged);
  }
}

std::optional<Range> RangeMap::next(os::Address address) const {
  const auto found = ranges_.upper_bound(address);
  return found == ranges_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace memstat::track
