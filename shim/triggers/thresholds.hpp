#pragma once

#include <optional>
#include <vector>

#include "report/settings.hpp"

namespace memstat::dump {

// A figure that is not known passes no threshold.
struct MemoryLevels {
  std::optional<Bytes> rss_bytes;
  // Percentages apply to these two.
  std::optional<Bytes> cgroup_bytes;
  std::optional<Bytes> cgroup_limit_bytes;
};

// Each threshold counts once as it is passed, and again only after memory has fallen a tenth below it.
class Thresholds {
 public:
  struct Verdict {
    bool passed = false;
    // The nearer a threshold, the sooner the next check is due.
    Nanoseconds pause_ns = 0;
  };

  explicit Thresholds(const std::vector<Threshold>& thresholds);

  bool has_percentages() const;
  Verdict check(const MemoryLevels& levels);

 private:
  struct Watch {
    Threshold threshold;
    bool armed = true;
  };

  std::vector<Watch> watches_;
};

}  // namespace memstat::dump
