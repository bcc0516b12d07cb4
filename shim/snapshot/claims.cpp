#include "shim/snapshot/claims.hpp"

#include <algorithm>
#include <limits>

#include "shim/os/own_memory.hpp"
#include "shim/track/mappings.hpp"
#include "shim/track/threads.hpp"

namespace memstat::dump {

Claims::Claims(std::span<const os::Heap> heaps) {
  track::for_each_thread([&](const track::ThreadRecord& thread) {
    // The kernel labels the first thread's stack itself.
    if (thread.is_first) return;
    const Claim stack{thread.stack_start, thread.stack_end,
                      thread.pool == track::kUnjoinedPool ? kSpareStacksRow : kStacksRow};
    // The record may be changing hands.
    if (stack.start < stack.end && stack.start == thread.stack_start && thread.id != 0) {
      layers_[kStacks].push_back(stack);
    }
  });
  add_mappings();
  for (const os::Heap& heap : heaps) {
    layers_[kAllocator].push_back({heap.mapped.start, heap.mapped.end, kAllocatorRow});
  }
  // Last, so that it includes the other layers' memory.
  os::for_each_own_mapping([&](os::Address start, std::size_t bytes) {
    layers_[kOwn].push_back({start, start + bytes, track::kMemstat});
  });
  for (std::vector<Claim>& layer : layers_) {
    std::ranges::sort(layer, {}, &Claim::end);
  }
}

void Claims::add_mappings() {
  for (const track::Range& range : track::copy_ranges()) {
    const RowId row = track::ledger.sites[range.owner.site].category;
    std::vector<Claim>& layer = layers_[kMapped];
    if (!layer.empty() && layer.back().end == range.start && layer.back().row == row) {
      layer.back().end = range.end;
    } else {
      layer.push_back({range.start, range.end, row});
    }
  }
  for (const track::Range& range : track::copy_ranges(track::Mapper::allocator)) {
    layers_[kAllocator].push_back({range.start, range.end, kAllocatorRow});
  }
}

Claim Claims::from(os::Address address) const {
  os::Address end = std::numeric_limits<os::Address>::max();
  for (const std::vector<Claim>& layer : layers_) {
    const auto next = std::ranges::upper_bound(layer, address, {}, &Claim::end);
    if (next == layer.end()) continue;
    if (next->start <= address) return {address, std::min(end, next->end), next->row};
    end = std::min(end, next->start);
  }
  return {address, end, kUnexplainedRow};
}

}  // namespace memstat::dump
