#include "shim/snapshot/history.hpp"

#include "shim/hotspot/perf_counters.hpp"
#include "shim/proc/proc.hpp"
#include "shim/snapshot/cgroup.hpp"
#include "shim/snapshot/snapshot_builder.hpp"
#include "shim/snapshot/timeline.hpp"

namespace memstat::dump {
namespace {

struct History {
  Timeline timeline;
};

// Never destroyed: a dump can be taken after destructors have run.
constinit History* the_history = nullptr;

History& history() {
  if (the_history == nullptr) the_history = new History;
  return *the_history;
}

// What jstat shows as YGC + FGC + CGC.
std::optional<Count> count_collections() {
  std::optional<Count> count;
  for (const auto& [name, value] : hotspot::read_perf_counters()) {
    if (name.starts_with("sun.gc.collector.") && name.ends_with(".invocations")) {
      count = count.value_or(0) + value;
    }
  }
  return count;
}

TimelinePoint point_of(const Snapshot& snapshot) {
  TimelinePoint point{.time_ns = snapshot.process ? snapshot.process->time_ns : 0,
                      .gc_count = count_collections()};
  for (const Category& category : snapshot.categories) {
    point.threads += category.threads.value_or(0);
    if (category.committed_bytes > 0) point.categories.push_back({category.name, category.committed_bytes});
  }
  return point;
}

}  // namespace

void record_timeline_point() {
  TimelinePoint point = point_of(build_summary(track::read_counters()));
  point.rss_bytes = os::read_rss_bytes();
  add_cgroup(point);
  history().timeline.add(std::move(point));
}

void add_timeline(Snapshot& snapshot) {
  TimelinePoint last = point_of(snapshot);
  last.rss_bytes = snapshot.resident.rss_bytes > 0 ? snapshot.resident.rss_bytes : os::read_rss_bytes();
  if (snapshot.cgroup) add_cgroup(last, *snapshot.cgroup);
  snapshot.timeline = history().timeline.points();
  snapshot.timeline.push_back(std::move(last));
}

void forget_history_after_fork() {
  // The fork may have caught it half changed, so it is left where it lies.
  the_history = nullptr;
}

}  // namespace memstat::dump
