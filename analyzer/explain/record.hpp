// The dumps of one process, and their timelines as one.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/explain/shape.hpp"
#include "report/snapshot.hpp"

namespace memstat::explanation {

// Categories that are judged together, because memory moves between them or each JDK divides it differently.
using Subject = std::vector<std::string>;

Subject subject_of(const std::string& category);
bool includes(const Subject& subject, std::string_view category);

class Record {
 public:
  explicit Record(std::span<const Snapshot> dumps);

  std::span<const Snapshot> dumps() const { return dumps_; }
  // An empty process.
  const Snapshot& nothing() const { return nothing_; }
  // For a single dump, that is nothing().
  const Snapshot& first() const { return dumps_.size() > 1 ? dumps_.front() : nothing_; }
  const Snapshot& last() const { return dumps_.back(); }

  // NMT's reports have no times. They are then numbered, and their numbers serve as times.
  bool is_timed() const { return is_timed_; }
  // Whether the points begin with the process, when it had nothing.
  bool has_start() const { return points_.front().time_ns == 0; }
  // One dump with no history to speak of.
  bool is_one_moment() const;
  // The time of one of the dumps, or of nothing().
  Nanoseconds time_of(const Snapshot& dump) const;
  // That of first(), or of the first point where that is later.
  Nanoseconds start_ns() const { return std::max(time_of(first()), points_.front().time_ns); }
  Nanoseconds end_ns() const { return points_.back().time_ns; }

  // Every timeline and every dump. It can begin before start_ns.
  const std::vector<TimelinePoint>& points() const { return points_; }
  // The last point that is not later, or else the first.
  const TimelinePoint& point_at(Nanoseconds time_ns) const;
  std::optional<Count> collections_since(Nanoseconds time_ns) const;
  std::optional<Count> old_collections_since(Nanoseconds time_ns) const;

  std::vector<Subject> subjects() const;
  // Committed bytes.
  Series series(const Subject& subject) const;
  // These leave out where the amount is not known. Where it never is, they give one sample of 0.
  Series series(const std::function<std::optional<Amount>(const TimelinePoint&)>& amount_of) const;
  Series series_of_dumps(const std::function<std::optional<Amount>(const Snapshot&)>& amount_of) const;

  // RSS and swap or, without those, what is committed. Thresholds scale with it.
  Bytes size_bytes() const;

 private:
  std::span<const Snapshot> dumps_;
  Snapshot nothing_;
  bool is_timed_;
  std::vector<Nanoseconds> times_ns_;
  std::vector<TimelinePoint> points_;
};

bool has_jvm(const Snapshot& dump);
// Whether it was read from a dump's .txt alone, which has no timeline, pools or callers that we can read.
bool lacks_json(const Snapshot& dump);
// The reason of its first note on that feature.
std::optional<std::string> note_on(const Snapshot& dump, std::string_view feature);
// An empty one where the dump has none of that name.
const Category& category_in(const Snapshot& dump, std::string_view name);
Bytes committed_bytes(const Snapshot& dump, const Subject& subject);
// The sum of the resident rows of that kind. With a subject, only of its categories.
Bytes resident_bytes(const Snapshot& dump, RowKind kind, const Subject& subject = {});
Bytes bytes_of(const std::vector<CategoryBytes>& categories, const Subject& subject);

}  // namespace memstat::explanation
