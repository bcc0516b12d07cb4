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

// Collector 0 is the young generation's. The others are the full and the concurrent one.
void count_collections(TimelinePoint& point) {
  for (const auto& [name, value] : hotspot::read_perf_counters()) {
    if (!name.starts_with("sun.gc.collector.") || !name.ends_with(".invocations")) continue;
    point.gc_count = point.gc_count.value_or(0) + value;
    point.old_gc_count =
        point.old_gc_count.value_or(0) + (name.starts_with("sun.gc.collector.0.") ? 0 : value);
  }
}

TimelinePoint point_of(const Snapshot& snapshot) {
  TimelinePoint point{.time_ns = snapshot.process ? snapshot.process->time_ns : 0};
  count_collections(point);
  for (const Category& category : snapshot.categories) {
    point.threads += category.threads.value_or(0);
    if (category.classes) point.classes = category.classes->total;
    if (category.committed_bytes > 0) {
      point.categories.push_back({category.name, category.committed_bytes, category.malloc.count});
    }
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

void keep_timeline_point(const Snapshot& dump) {
  history().timeline.add(dump.timeline.back());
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
