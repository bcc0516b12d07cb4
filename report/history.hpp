// The timeline that a dump carries.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/cgroup.hpp"
#include "report/usage.hpp"

namespace memstat {

struct CategoryBytes {
  std::string name;
  Bytes bytes = 0;
  // Live blocks from malloc. Only on the timeline.
  std::optional<Count> blocks;
  bool operator==(const CategoryBytes&) const = default;
};

struct TimelinePoint {
  Nanoseconds time_ns = 0;
  std::optional<Bytes> rss_bytes;
  std::optional<Bytes> cgroup_charge_bytes;
  std::optional<Count> gc_count;
  Count threads = 0;
  // Committed bytes. A category at zero is left out.
  std::vector<CategoryBytes> categories;
  // Only under a limit.
  std::optional<CgroupLevels> cgroup;
  // Those of gc_count that reached the old generation: jstat's FGC + CGC.
  std::optional<Count> old_gc_count;
  // Loaded now.
  std::optional<Count> classes;
  bool operator==(const TimelinePoint&) const = default;
};

}  // namespace memstat
