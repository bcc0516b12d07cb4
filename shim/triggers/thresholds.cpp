#include "shim/triggers/thresholds.hpp"

#include <algorithm>

#include "report/cgroup_levels.hpp"

namespace memstat::dump {
namespace {

// About as fast as a few threads can fault pages in.
constexpr Bytes kFastestLeakBytesPerMs = 4 << 20;
constexpr std::int64_t kShortestPauseMs = 10;
constexpr std::int64_t kLongestPauseMs = 500;

struct Fill {
  Bytes bytes;
  Bytes ceiling_bytes;
};

using Fills = std::array<std::optional<Fill>, Thresholds::kCeilings>;

Fills fills_of(const Cgroup& cgroup) {
  const CgroupLevels levels = levels_of(cgroup);
  const Bytes bytes = levels.unreclaimable_bytes;
  Fills fills;
  auto& [at_high, at_limit, with_swap, without_kernel] = fills;
  if (cgroup.high_bytes) at_high = {bytes, *cgroup.high_bytes};
  if (!cgroup.limit_bytes) return fills;
  at_limit = {bytes, *cgroup.limit_bytes};
  // The kill comes only once swap is full as well.
  const Bytes swap_room_bytes = levels.swap_bytes + cgroup.swap_left_bytes.value_or(0);
  if (swap_room_bytes > 0) with_swap = {bytes + levels.swap_bytes, *cgroup.limit_bytes + swap_room_bytes};
  // v1 does not say how much of the kernel's memory is cached file names, which can be nearly all.
  if (cgroup.version == 1 && levels.kernel_bytes >= *cgroup.limit_bytes / 10) {
    without_kernel = {bytes - levels.kernel_bytes, *cgroup.limit_bytes};
  }
  return fills;
}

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
  const auto compare = [&](Bytes bytes, Bytes mark_bytes, bool& is_spent) {
    if (bytes >= mark_bytes) {
      passed = passed || !is_spent;
      is_spent = true;
    } else if (bytes < mark_bytes - mark_bytes / 10) {
      is_spent = false;
    }
    if (!is_spent) pause_ms = std::min(pause_ms, (mark_bytes - bytes) / kFastestLeakBytesPerMs);
  };
  const Fills fills = levels.cgroup ? fills_of(*levels.cgroup) : Fills();
  for (Watch& watch : watches_) {
    const std::optional<double> percent = watch.threshold.percent;
    if (!percent && levels.rss_bytes) compare(*levels.rss_bytes, watch.threshold.bytes, watch.is_spent[0]);
    for (std::size_t index = 0; percent && index < kCeilings; ++index) {
      const std::optional<Fill>& fill = fills[index];
      if (!fill) continue;
      compare(fill->bytes, static_cast<Bytes>(static_cast<double>(fill->ceiling_bytes) * *percent / 100),
              watch.is_spent[index]);
    }
  }
  return {passed, std::max(pause_ms, kShortestPauseMs) * kMillisecondNs};
}

}  // namespace memstat::dump
