#include "shim/hotspot/shenandoah/region_history.hpp"

#include <utility>

namespace memstat::hotspot::shenandoah {

void RegionHistory::on_poll(std::size_t index, Sighting seen, Nanoseconds time_ns) {
  Region& region = regions_[index];
  if (region.is_unmapped) return;
  // A region in use only fills, so one that holds less has been emptied in between.
  const bool was_recycled = !is_empty(seen.state) && seen.state != kTrash && region.last.state != kTrash &&
                            seen.used_bytes < region.last.used_bytes;
  if (was_recycled) walk_to(index, {kEmpty}, time_ns, true);
  walk_to(index, seen, time_ns, was_recycled);
}

void RegionHistory::on_commit(std::size_t index, Nanoseconds time_ns) {
  Region& region = regions_[index];
  if (region.last.state != kUncommitted) return;
  region.is_unmapped = false;
  region.commit_ns = time_ns;
}

void RegionHistory::on_uncommit(std::size_t index, Nanoseconds time_ns) {
  Region& region = regions_[index];
  // A region is committed in order to be used, even if no poll saw that.
  if (region.commit_ns) walk_to(index, {kRegular}, time_ns, true);
  if (region.last.state == kUncommitted) return;
  walk_to(index, {kEmpty}, time_ns, true);
  step(index, {kUncommitted}, time_ns, false);
  region.is_unmapped = true;
}

void RegionHistory::walk_to(std::size_t index, Sighting goal, Nanoseconds time_ns, bool inferred) {
  Region& region = regions_[index];
  while (region.last.state != goal.state) {
    const State next = next_step(region.last.state, goal.state);
    inferred = inferred || next != goal.state;
    const std::optional<Nanoseconds> commit_ns = std::exchange(region.commit_ns, std::nullopt);
    step(index, next == goal.state ? goal : Sighting{next, region.last.used_bytes},
         commit_ns.value_or(time_ns), inferred && !commit_ns);
  }
  region.last = goal;
}

void RegionHistory::step(std::size_t index, Sighting next, Nanoseconds time_ns, bool inferred) {
  Sighting& last = regions_[index].last;
  if (is_empty(next.state)) next.used_bytes = 0;
  // As in the JVM's own event, a region leaves an empty state before anything is put into it.
  ring_[count_++ % ring_.size()] = {time_ns,
                                    static_cast<std::uint32_t>(index),
                                    is_empty(last.state) ? 0 : next.used_bytes,
                                    last.state,
                                    next.state,
                                    inferred};
  last = next;
}

}  // namespace memstat::hotspot::shenandoah
