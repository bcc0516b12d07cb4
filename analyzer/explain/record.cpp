#include "analyzer/explain/record.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace memstat::explanation {
namespace {

TimelinePoint point_of(const Snapshot& dump, Nanoseconds time_ns) {
  TimelinePoint point{.time_ns = time_ns};
  if (dump.resident.rss_bytes > 0) point.rss_bytes = dump.resident.rss_bytes;
  for (const Category& category : dump.categories) {
    point.threads += category.threads.value_or(0);
    point.categories.push_back({category.name, category.committed_bytes});
  }
  return point;
}

// For a dump that lists no site for it. A JVM maps that file before any of the application's.
Bytes runtime_image_bytes_on_timeline(const Snapshot& dump) {
  const auto is_image = [](const ResidentRow& row) { return row.name.ends_with("/lib/modules"); };
  if (std::ranges::none_of(dump.resident.rows, is_image)) return 0;
  for (const TimelinePoint& point : dump.timeline) {
    if (const Bytes bytes = bytes_of(point.categories, {"Mapped Files"}); bytes > 0) return bytes;
  }
  return 0;
}

// The JDK's own classes: one file of some 130MB, mapped at the start and hardly touched.
Bytes runtime_image_bytes(const Snapshot& dump) {
  if (std::ranges::find(dump.sites, "Mapped Files", &Site::category) == dump.sites.end())
    return runtime_image_bytes_on_timeline(dump);
  Bytes bytes = 0;
  for (const Site& site : dump.sites) {
    if (site.mmap && site.category == "Mapped Files" && !site.frames.empty() &&
        site.frames.front().library == "libjimage.so") {
      bytes += site.mmap->committed_bytes;
    }
  }
  return bytes;
}

}  // namespace

bool includes(const Subject& subject, std::string_view category) {
  return std::ranges::find(subject, category) != subject.end();
}

bool lacks_json(const Snapshot& dump) {
  return dump.source == Source::memstat && dump.timeline.empty();
}

const Category& category_in(const Snapshot& dump, std::string_view name) {
  static const Category none;
  const auto found = std::ranges::find(dump.categories, name, &Category::name);
  return found == dump.categories.end() ? none : *found;
}

Bytes bytes_of(const std::vector<CategoryBytes>& categories, const Subject& subject) {
  Bytes bytes = 0;
  for (const CategoryBytes& category : categories) {
    if (includes(subject, category.name)) bytes += category.bytes;
  }
  return bytes;
}

Record::Record(std::span<const Snapshot> dumps)
    : dumps_(dumps), is_timed_(std::ranges::all_of(dumps, [](const Snapshot& dump) {
        return dump.process && dump.process->time_ns > 0;
      })) {
  std::map<Nanoseconds, TimelinePoint> points;
  Nanoseconds time_ns = 0;
  for (const Snapshot& dump : dumps) {
    // The times of a .txt are rounded, so two can be the same.
    time_ns = std::max(time_ns + 1, is_timed_ && dump.process ? dump.process->time_ns : 0);
    if (&dump == &dumps.front()) start_ns_ = time_ns;
    for (const TimelinePoint& point : dump.timeline) {
      if (is_timed_ && point.time_ns > 0 && point.time_ns <= time_ns)
        points.try_emplace(point.time_ns, point);
    }
    points.try_emplace(time_ns, point_of(dump, time_ns));
  }
  if (dumps.size() == 1 && is_timed_ && !last().timeline.empty()) {
    start_ns_ = 0;
    points[0] = {.gc_count = 0};
  }
  for (auto& [time, point] : points) {
    points_.push_back(std::move(point));
  }

  // A summary has no sites, and against it every site would seem new.
  if (dumps.size() > 1 && first().sites.empty()) return;
  std::vector<Site> sites = first().sites;
  take_sites(sites, Side::before, sites_);
  take_sites(sites = last().sites, Side::after, sites_);
  match_sites(sites_);
}

const TimelinePoint& Record::point_at(Nanoseconds time_ns) const {
  const auto after = std::ranges::upper_bound(points_, time_ns, {}, &TimelinePoint::time_ns);
  return after == points_.begin() ? *after : after[-1];
}

std::optional<Count> Record::collections_since(Nanoseconds time_ns) const {
  const std::optional<Count> now = points_.back().gc_count;
  // Before the JVM has started there is no count.
  return now ? std::optional(*now - point_at(time_ns).gc_count.value_or(0)) : std::nullopt;
}

std::vector<Subject> Record::subjects() const {
  const std::vector<Subject> groups = {{"Class", "Metaspace"}, {"Compiler", "Arena Chunk"}};
  std::set<Subject> subjects;
  for (const Category& category : last().categories) {
    // Its absence from a report that is cut off says nothing.
    if (std::ranges::any_of(dumps_, [&](const Snapshot& dump) {
          return dump.incomplete && dump.source == Source::nmt &&
                 category_in(dump, category.name).name.empty();
        })) {
      continue;
    }
    const auto group =
        std::ranges::find_if(groups, [&](const Subject& each) { return includes(each, category.name); });
    subjects.insert(group == groups.end() ? Subject{category.name} : *group);
  }
  return {subjects.begin(), subjects.end()};
}

Series Record::series(const Subject& subject) const {
  const Bytes fixed_bytes = includes(subject, "Mapped Files") ? runtime_image_bytes(last()) : 0;
  Series series;
  for (const TimelinePoint& point : points_) {
    series.push_back({point.time_ns, std::max<Bytes>(bytes_of(point.categories, subject) - fixed_bytes, 0)});
  }
  return series;
}

Bytes Record::size_bytes() const {
  return last().resident.rss_bytes > 0 ? last().resident.rss_bytes : last().total.committed_bytes;
}

}  // namespace memstat::explanation
