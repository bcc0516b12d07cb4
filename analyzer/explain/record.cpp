#include "analyzer/explain/record.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace memstat::explanation {
namespace {

constexpr Nanoseconds kLatestFirstPointNs = 2 * kSecondNs;
constexpr Nanoseconds kMomentNs = 3 * kSecondNs;

TimelinePoint point_of(const Snapshot& dump, Nanoseconds time_ns) {
  TimelinePoint point{.time_ns = time_ns};
  if (dump.resident.rss_bytes > 0) point.rss_bytes = dump.resident.rss_bytes;
  for (const Category& category : dump.categories) {
    point.threads += category.threads.value_or(0);
    point.categories.push_back({category.name, category.committed_bytes});
  }
  return point;
}

// Older dumps have their counts, but not on their timelines.
void complete(TimelinePoint& point, const Snapshot& dump) {
  if (const auto& classes = category_in(dump, category::kClass).classes) point.classes = classes->total;
  for (CategoryBytes& each : point.categories) {
    if (const Count blocks = category_in(dump, each.name).malloc.count; blocks > 0) each.blocks = blocks;
  }
}

// For a dump that lists no site for it. A JVM maps that file before any of the application's.
Bytes runtime_image_bytes_on_timeline(const Snapshot& dump) {
  const auto is_image = [](const ResidentRow& row) { return row.name.ends_with("/lib/modules"); };
  if (std::ranges::none_of(dump.resident.rows, is_image)) return 0;
  for (const TimelinePoint& point : dump.timeline) {
    if (const Bytes bytes = bytes_of(point.categories, {category::kMappedFiles}); bytes > 0) return bytes;
  }
  return 0;
}

// The JDK's own classes: one file of some 130MB, mapped at the start and hardly touched.
Bytes runtime_image_bytes(const Snapshot& dump) {
  if (std::ranges::find(dump.sites, category::kMappedFiles, &Site::category) == dump.sites.end())
    return runtime_image_bytes_on_timeline(dump);
  Bytes bytes = 0;
  for (const Site& site : dump.sites) {
    if (site.mmap && site.category == category::kMappedFiles && !site.frames.empty() &&
        site.frames.front().library == "libjimage.so") {
      bytes += site.mmap->committed_bytes;
    }
  }
  return bytes;
}

}  // namespace

Subject subject_of(const std::string& category) {
  for (const Subject& group : {Subject{category::kClass, category::kMetaspace},
                               Subject{category::kCompiler, category::kArenaChunk}}) {
    if (includes(group, category)) return group;
  }
  return {category};
}

bool includes(const Subject& subject, std::string_view category) {
  return std::ranges::find(subject, category) != subject.end();
}

bool has_jvm(const Snapshot& dump) {
  return dump.source == Source::nmt || (dump.process && !dump.process->jvm.empty()) ||
         category_in(dump, category::kJavaHeap).reserved_bytes > 0;
}

std::optional<std::string> note_on(const Snapshot& dump, std::string_view feature) {
  const auto found = std::ranges::find(dump.notes, feature, &Note::feature);
  return found == dump.notes.end() ? std::nullopt : std::optional(found->reason);
}

bool lacks_json(const Snapshot& dump) {
  return dump.source == Source::memstat && dump.timeline.empty();
}

const Category& category_in(const Snapshot& dump, std::string_view name) {
  static const Category none;
  const auto found = std::ranges::find(dump.categories, name, &Category::name);
  return found == dump.categories.end() ? none : *found;
}

Bytes committed_bytes(const Snapshot& dump, const Subject& subject) {
  Bytes bytes = 0;
  for (const std::string& name : subject) {
    bytes += category_in(dump, name).committed_bytes;
  }
  return bytes;
}

Bytes resident_bytes(const Snapshot& dump, RowKind kind, const Subject& subject) {
  Bytes bytes = 0;
  for (const ResidentRow& row : dump.resident.rows) {
    if (row.kind == kind && (subject.empty() || includes(subject, row.name))) bytes += row.bytes;
  }
  return bytes;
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
    times_ns_.push_back(time_ns);
    for (const TimelinePoint& point : dump.timeline) {
      if (is_timed_ && point.time_ns > 0 && point.time_ns <= time_ns)
        points.try_emplace(point.time_ns, point);
    }
    complete(points.try_emplace(time_ns, point_of(dump, time_ns)).first->second, dump);
  }
  // A JVM's timeline begins at once, unless memstat joined it later.
  const bool is_from_start =
      !has_jvm(last()) ||
      (points.size() > 1 && points.begin()->first <= std::max(kLatestFirstPointNs, time_ns / 20));
  if (is_timed_ && !dumps.front().timeline.empty() && is_from_start) {
    points[0] = {.gc_count = 0, .old_gc_count = 0, .classes = 0};
  }
  for (auto& [time, point] : points) {
    points_.push_back(std::move(point));
  }
}

bool Record::is_one_moment() const {
  return dumps_.size() == 1 &&
         (last().timeline.size() < 2 || (!has_start() && end_ns() - start_ns() < kMomentNs));
}

Nanoseconds Record::time_of(const Snapshot& dump) const {
  return &dump == &nothing_ ? 0 : times_ns_.at(&dump - dumps_.data());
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

std::optional<Count> Record::old_collections_since(Nanoseconds time_ns) const {
  const std::optional<Count> now = points_.back().old_gc_count;
  return now ? std::optional(*now - point_at(time_ns).old_gc_count.value_or(0)) : std::nullopt;
}

std::vector<Subject> Record::subjects() const {
  std::set<Subject> subjects;
  for (const Category& category : last().categories) {
    // Its absence from a report that is cut off says nothing.
    if (std::ranges::any_of(dumps_, [&](const Snapshot& dump) {
          return dump.incomplete && dump.source == Source::nmt &&
                 category_in(dump, category.name).name.empty();
        })) {
      continue;
    }
    subjects.insert(subject_of(category.name));
  }
  return {subjects.begin(), subjects.end()};
}

Series Record::series(const Subject& subject) const {
  const Bytes fixed_bytes = includes(subject, category::kMappedFiles) ? runtime_image_bytes(last()) : 0;
  return series([&](const TimelinePoint& point) {
    return std::max<Bytes>(bytes_of(point.categories, subject) - fixed_bytes, 0);
  });
}

Series Record::series(const std::function<std::optional<Amount>(const TimelinePoint&)>& amount_of) const {
  Series series;
  for (const TimelinePoint& point : points_) {
    if (const std::optional<Amount> amount = amount_of(point)) series.push_back({point.time_ns, *amount});
  }
  return series.empty() ? Series{{end_ns(), 0}} : series;
}

Series Record::series_of_dumps(const std::function<std::optional<Amount>(const Snapshot&)>& amount_of) const {
  Series series;
  if (has_start()) series.push_back({0, 0});
  for (const Snapshot& dump : dumps_) {
    if (const std::optional<Amount> amount = amount_of(dump)) series.push_back({time_of(dump), *amount});
  }
  return series.empty() ? Series{{end_ns(), 0}} : series;
}

Bytes Record::size_bytes() const {
  const Resident& resident = last().resident;
  return resident.rss_bytes > 0 ? resident.rss_bytes + resident.swap_bytes.value_or(0)
                                : last().total.committed_bytes;
}

}  // namespace memstat::explanation
