#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "report/cgroup.hpp"
#include "report/settings.hpp"

namespace memstat::dump {

// A figure that is not known passes no threshold.
struct MemoryLevels {
  // Sizes apply to this, and percentages to the cgroup.
  std::optional<Bytes> rss_bytes;
  std::optional<Cgroup> cgroup;
};

// Each threshold counts once as it is passed, and again only after memory has fallen a tenth below it.
// A percentage counts for each ceiling that the cgroup has, so that passing the first does not cost the dump
// before the kill.
class Thresholds {
 public:
  static constexpr std::size_t kCeilings = 4;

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
    // A size uses the first alone.
    std::array<bool, kCeilings> is_spent{};
  };

  std::vector<Watch> watches_;
};

}  // namespace memstat::dump
