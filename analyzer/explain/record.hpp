// The dumps of one process, as the rules read them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/compare/sites.hpp"
#include "report/snapshot.hpp"

namespace memstat::explanation {

// Categories that are judged together, because memory moves between them or each JDK divides it differently.
using Subject = std::vector<std::string>;

bool includes(const Subject& subject, std::string_view category);

struct Sample {
  Nanoseconds time_ns = 0;
  Bytes bytes = 0;
};

// Oldest first.
using Series = std::vector<Sample>;

class Record {
 public:
  explicit Record(std::span<const Snapshot> dumps);

  std::span<const Snapshot> dumps() const { return dumps_; }
  // What the last dump is compared with. For a single dump, that is an empty process.
  const Snapshot& first() const { return dumps_.size() > 1 ? dumps_.front() : nothing_; }
  const Snapshot& last() const { return dumps_.back(); }

  // NMT's reports have no times. They are then numbered, and their numbers serve as times.
  bool is_timed() const { return is_timed_; }
  Nanoseconds start_ns() const { return start_ns_; }
  Nanoseconds end_ns() const { return points_.back().time_ns; }

  // Every timeline and every dump. It can begin before start_ns.
  const std::vector<TimelinePoint>& points() const { return points_; }
  // The last point that is not later, or else the first.
  const TimelinePoint& point_at(Nanoseconds time_ns) const;
  std::optional<Count> collections_since(Nanoseconds time_ns) const;

  std::vector<Subject> subjects() const;
  Series series(const Subject& subject) const;
  // From first() to last(), largest growth first.
  const std::vector<SiteChange>& sites() const { return sites_; }
  // The RSS or, without one, what is committed. Thresholds scale with it.
  Bytes size_bytes() const;

 private:
  std::span<const Snapshot> dumps_;
  Snapshot nothing_;
  bool is_timed_;
  Nanoseconds start_ns_ = 0;
  std::vector<TimelinePoint> points_;
  std::vector<SiteChange> sites_;
};

// Whether it was read from a dump's .txt alone, which has no timeline, pools or callers that we can read.
bool lacks_json(const Snapshot& dump);
// An empty one where the dump has none of that name.
const Category& category_in(const Snapshot& dump, std::string_view name);
Bytes bytes_of(const std::vector<CategoryBytes>& categories, const Subject& subject);

}  // namespace memstat::explanation
