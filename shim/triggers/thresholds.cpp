#include "shim/triggers/thresholds.hpp"

#include <algorithm>

#include "shim/os/system.hpp"

namespace memstat::dump {
namespace {

// About as fast as a few threads can fault pages in.
constexpr Bytes kFastestLeakBytesPerMs = 4 << 20;
constexpr std::int64_t kShortestPauseMs = 10;
constexpr std::int64_t kLongestPauseMs = 500;

}  // namespace

Thresholds::Thresholds(const std::vector<Threshold>& thresholds) {
  for (const Threshold& threshold : thresholds) {
    watches_.push_back({threshold});
  }
}

bool Thresholds::has_percentages() const {
  return std::ranges::any_of(watches_,
                             [](const Watch& watch) { return watch.threshold.percent.has_value(); });
}

Thresholds::Verdict Thresholds::check(const MemoryLevels& levels) {
  bool passed = false;
  std::int64_t pause_ms = kLongestPauseMs;
  for (Watch& watch : watches_) {
    Bytes mark_bytes = watch.threshold.bytes;
    std::optional<Bytes> bytes = levels.rss_bytes;
    if (const std::optional<double> percent = watch.threshold.percent) {
      if (!levels.cgroup_limit_bytes) continue;
      mark_bytes = static_cast<Bytes>(static_cast<double>(*levels.cgroup_limit_bytes) * *percent / 100);
      bytes = levels.cgroup_bytes;
    }
    if (!bytes) continue;
    if (*bytes >= mark_bytes) {
      passed = passed || watch.armed;
      watch.armed = false;
    } else if (*bytes < mark_bytes - mark_bytes / 10) {
      watch.armed = true;
    }
    if (watch.armed) pause_ms = std::min(pause_ms, (mark_bytes - *bytes) / kFastestLeakBytesPerMs);
  }
  return {passed, std::max(pause_ms, kShortestPauseMs) * kMillisecondNs};
}

}  // namespace memstat::dump
