#include "shim/hotspot/shenandoah/regions.hpp"

#include <atomic>
#include <memory>

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/watched_locks.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"
#include "shim/track/losses.hpp"

namespace memstat::hotspot::shenandoah {
namespace {

constexpr std::size_t kChangesKept = 1 << 16;

// A thread of the JVM's can wait for our lock with the heap locked, so it is held only briefly.
constinit Availability availability = Availability::no_jvm;
// It does not change once it is available.
constinit Heap heap;
constinit std::optional<RegionHistory> history;
constinit std::atomic<bool> is_watching{false};

Availability open_heap() {
  const os::Guard guard(os::Lock::heap_regions);
  if (availability == Availability::no_jvm || availability == Availability::starting)
    availability = heap.open();
  return libjvm() == nullptr ? Availability::no_jvm : availability;
}

Sighting settled_look_at(std::size_t index) {
  constexpr int kAttempts = 8;
  std::optional<Sighting> seen;
  for (int attempt = 0; attempt < kAttempts && !seen; ++attempt) {
    seen = heap.look_at(index);
  }
  return seen.value_or(Sighting{});
}

template <typename T>
std::span<T> map_array(std::size_t count) {
  auto* items = static_cast<T*>(os::map_pages(count * sizeof(T)));
  return {items, items == nullptr ? 0 : count};
}

void start_history() {
  const auto regions = map_array<RegionHistory::Region>(heap.region_count());
  const auto ring = map_array<Change>(regions.empty() ? 0 : kChangesKept);
  if (ring.empty()) return track::note_loss(track::Loss::out_of_memory);
  for (std::size_t index = 0; index < regions.size(); ++index) {
    std::construct_at(&regions[index], RegionHistory::Region{settled_look_at(index)});
  }
  history.emplace(regions, ring);
}

void add_changes(Snapshot& snapshot) {
  std::vector<Change> changes;
  changes.reserve(kChangesKept);
  std::size_t number = 0;
  {
    const os::Guard guard(os::Lock::heap_regions);
    if (!history) return;
    number = history->first_kept();
    while (number + changes.size() <= history->count()) {
      changes.push_back((*history)[number + changes.size()]);
    }
  }
  snapshot.region_changes.reserve(changes.size());
  for (const Change& change : changes) {
    snapshot.region_changes.push_back({.sequence = static_cast<Count>(number++),
                                       .time_ns = change.time_ns,
                                       .index = change.index,
                                       .start = heap.start_of(change.index),
                                       .used_bytes = change.used_bytes,
                                       .from = std::string(kStateNames[change.from].in_jfr),
                                       .to = std::string(kStateNames[change.to].in_jfr),
                                       .inferred = change.inferred});
  }
}

const char* why_missing(Availability found) {
  switch (found) {
    case Availability::no_jvm:
      return "there is no JVM in this process";
    case Availability::starting:
      return "the JVM has not made its heap yet";
    case Availability::other_collector:
      return "the collector is not Shenandoah";
    default:
      return "this JVM's Shenandoah has an unknown layout";
  }
}

}  // namespace

Availability poll_regions() {
  const os::OwnScope scope;
  if (const Availability found = open_heap(); found != Availability::available) return found;
  const os::Guard guard(os::Lock::heap_regions);
  if (!is_watching.exchange(true)) start_history();
  const Nanoseconds now_ns = os::uptime_ns();
  for (std::size_t index = 0; history && index < heap.region_count(); ++index) {
    if (const std::optional<Sighting> seen = heap.look_at(index)) history->on_poll(index, *seen, now_ns);
  }
  return Availability::available;
}

void poll_around_pauses() {
  if (const LibJvm* jvm = libjvm())
    watched_locks.vm_operations.watch(jvm->pointer_in(JvmSymbol::vm_operation_lock));
}

void observe_fixed_mapping(os::Address start, os::Address end, bool accessible) {
  if (!is_watching || start < heap.start_of(0) || end > heap.start_of(heap.region_count())) return;
  const os::Guard guard(os::Lock::heap_regions);
  const Nanoseconds now_ns = os::uptime_ns();
  std::size_t index = (start - heap.start_of(0)) / heap.region_bytes();
  for (; history && heap.start_of(index) < end; ++index) {
    accessible ? history->on_commit(index, now_ns) : history->on_uncommit(index, now_ns);
  }
}

void add_regions(Snapshot& snapshot, bool wanted) {
  const Availability found = wanted ? poll_regions() : open_heap();
  if (found != Availability::available) {
    if (!wanted && found != Availability::unknown_layout) return;
    return snapshot.notes.push_back(
        {feature::kHeapRegions, std::string(why_missing(found)) + ", so no heap regions are listed"});
  }
  snapshot.heap_regions.reserve(heap.region_count());
  for (std::size_t index = 0; index < heap.region_count(); ++index) {
    const Sighting seen = settled_look_at(index);
    snapshot.heap_regions.push_back({.index = static_cast<std::int64_t>(index),
                                     .state = std::string(kStateNames[seen.state].in_jfr),
                                     .start = heap.start_of(index),
                                     .used_bytes = seen.used_bytes});
  }
  if (wanted) add_changes(snapshot);
}

}  // namespace memstat::hotspot::shenandoah
