// The states of a Shenandoah region, and the steps between them.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace memstat::hotspot::shenandoah {

// In HotSpot's order, which is checked against vmStructs.
enum State : std::uint8_t {
  kUncommitted,
  kEmpty,
  kRegular,
  kHumongous,
  kContinuation,
  kPinnedHumongous,
  kCollected,
  kPinned,
  kPinnedCollected,
  kTrash,
  kStateCount,
};

struct StateNames {
  std::string_view in_vm_structs;
  std::string_view in_jfr;
};

inline constexpr std::array<StateNames, kStateCount> kStateNames = {{
    {"ShenandoahHeapRegion::_empty_uncommitted", "Empty Uncommitted"},
    {"ShenandoahHeapRegion::_empty_committed", "Empty Committed"},
    {"ShenandoahHeapRegion::_regular", "Regular"},
    {"ShenandoahHeapRegion::_humongous_start", "Humongous Start"},
    {"ShenandoahHeapRegion::_humongous_cont", "Humongous Continuation"},
    {"ShenandoahHeapRegion::_pinned_humongous_start", "Humongous Start, Pinned"},
    {"ShenandoahHeapRegion::_cset", "Collection Set"},
    {"ShenandoahHeapRegion::_pinned", "Pinned"},
    {"ShenandoahHeapRegion::_pinned_cset", "Collection Set, Pinned"},
    {"ShenandoahHeapRegion::_trash", "Trash"},
}};

constexpr bool is_empty(State state) {
  return state == kUncommitted || state == kEmpty;
}

// The first step on the shortest way between two different states, of those that a concurrent cycle takes.
constexpr State next_step(State from, State to) {
  const bool is_humongous = to == kHumongous || to == kPinnedHumongous;
  switch (from) {
    case kUncommitted:
    case kEmpty:
      if (is_empty(to) || to == kContinuation) return to;
      return is_humongous ? kHumongous : kRegular;
    case kRegular:
      if (to == kCollected || to == kPinnedCollected) return kCollected;
      return to == kPinned ? kPinned : kTrash;
    case kHumongous:
      return to == kPinnedHumongous ? to : kTrash;
    case kCollected:
      return to == kPinnedCollected ? to : kTrash;
    case kPinnedHumongous:
      return kHumongous;
    case kPinned:
      return kRegular;
    case kPinnedCollected:
      return to == kPinned ? to : kCollected;
    case kContinuation:
      return kTrash;
    default:
      return kEmpty;
  }
}

}  // namespace memstat::hotspot::shenandoah
