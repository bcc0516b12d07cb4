// Where a cgroup's limit went, and where it is heading.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/cgroup.hpp"

namespace memstat {

struct LimitPart {
  // As in a finding.
  std::string owner;
  Bytes bytes = 0;
};

struct LimitReport {
  // Where the kernel kills or, without that, where it throttles.
  Bytes limit_bytes = 0;
  // At the last dump.
  Cgroup cgroup;
  // Largest first. They add up to the charge.
  std::vector<LimitPart> parts;
  // These two only while it fills.
  std::optional<double> bytes_per_second;
  std::optional<double> seconds_left;
  // The limit that would do, unless something leaks.
  std::optional<Bytes> needed_bytes;
  // The same and the kernel's terms, as sentences.
  std::vector<std::string> outlook;
};

}  // namespace memstat
