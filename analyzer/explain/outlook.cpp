#include "analyzer/explain/outlook.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/wording.hpp"
#include "report/cgroup_levels.hpp"

namespace memstat::explanation {
namespace {

constexpr double kYearSeconds = 365 * 24 * 3600.0;

// Over the last third of the rise, since a process grows fastest as it starts.
std::optional<double> recent_pace(const Facts& facts, const Series& series) {
  const Bytes least_bytes = std::max(kMB, series.back().amount / 400);
  const Rise rise = facts.rise_of(series, least_bytes);
  if (rise.amount() < least_bytes || facts.is_levelled(rise)) return std::nullopt;
  const Series recent = between(series, rise.to.time_ns - rise.duration_ns() / 3, rise.to.time_ns);
  const Bytes bytes = recent.back().amount - recent.front().amount;
  if (bytes < least_bytes / 3) return std::nullopt;
  return static_cast<double>(bytes) * kSecondNs /
         static_cast<double>(recent.back().time_ns - recent.front().time_ns);
}

// The heap stops at its maximum, and a disk is no part of the limit.
bool is_leak(const Finding& finding) {
  return finding.bytes_per_second && finding.owner != category::kJavaHeap &&
         finding.owner != owner::kDeletedFiles;
}

void add_time_left(double pace, bool has_cause, LimitReport& limit) {
  const Cgroup& cgroup = limit.cgroup;
  const Bytes swap_bytes = swap_room_bytes(cgroup);
  // Below zero while swap has room for all of it.
  const Bytes in_memory_bytes = demand_of(levels_of(cgroup)) - swap_bytes;
  const bool stalls = !cgroup.limit_bytes || cgroup.high_bytes > in_memory_bytes;
  const Bytes ceiling_bytes = stalls ? cgroup.high_bytes.value_or(0) : limit.limit_bytes;
  const Bytes left_bytes = std::max<Bytes>(ceiling_bytes - in_memory_bytes, 0);
  const double seconds = static_cast<double>(left_bytes) / pace;
  limit.bytes_per_second = pace;
  limit.seconds_left = seconds;
  limit.outlook.push_back(fmt::format(
      "It fills by {}{}. At that pace the {} left{} would last {} from the last dump, and then the kernel "
      "{}.",
      format_rate(pace), has_cause ? "" : ", as a JVM may while it warms up or its heap fills",
      format_size(left_bytes), swap_bytes > 0 ? ", with swap," : "",
      seconds > kYearSeconds ? "over a year" : format_duration(static_cast<Nanoseconds>(seconds * kSecondNs)),
      stalls ? "throttles it" : "kills"));
}

void add_need(const Snapshot& dump, const Series& series, const char* opening, LimitReport& limit) {
  const Bytes peak_bytes = std::ranges::max(series, {}, &Sample::amount).amount;
  Bytes need_bytes = peak_bytes;
  std::string heap;
  if (dump.jvm_sizing) {
    const Bytes max_heap_bytes = dump.jvm_sizing->max_heap_bytes;
    // The peak may have had a fuller heap than the last dump has.
    need_bytes = std::max(peak_bytes, series.back().amount + max_heap_bytes - touched_heap_bytes(dump));
    heap = fmt::format(", and would need {} with its heap of {} full", format_size(need_bytes),
                       format_size(max_heap_bytes));
  } else if (has_jvm(dump)) {
    heap = ", and its heap may grow further";
  }
  limit.needed_bytes = limit_for(need_bytes);
  limit.outlook.push_back(
      fmt::format("{}It has needed at most {}{}. A limit of {} covers that, with a tenth for the page cache.",
                  opening, format_size(peak_bytes), heap, format_size(limit_for(need_bytes))));
}

void add_kernels_terms(LimitReport& limit) {
  const Cgroup& cgroup = limit.cgroup;
  const Bytes reclaimable_bytes = cgroup.charge_bytes - levels_of(cgroup).unreclaimable_bytes;
  if (reclaimable_bytes >= limit.limit_bytes / 20) {
    limit.outlook.push_back(fmt::format("{} of the charge is cache, which the kernel drops before it kills.",
                                        format_size(reclaimable_bytes)));
    if (cgroup.working_set_bytes) {
      limit.outlook.back() += fmt::format(" The working set, by which the kubelet evicts, is {}.",
                                          format_size(*cgroup.working_set_bytes));
    }
  }
  if (cgroup.swap_bytes > 0) {
    limit.outlook.push_back(fmt::format("Another {} is in swap, which has room for {} more.",
                                        format_size(cgroup.swap_bytes.value_or(0)),
                                        format_size(cgroup.swap_left_bytes.value_or(0))));
  }
  if (cgroup.high_bytes) {
    limit.outlook.push_back(fmt::format(
        "Above memory.high, {}, the kernel slows the cgroup down and does not kill{}.",
        format_size(*cgroup.high_bytes),
        cgroup.times_throttled > 0 ? ". It has done so " + counted(cgroup.times_throttled.value_or(0), "time")
                                   : ""));
  }
  if (cgroup.oom_kills > 0) {
    limit.outlook.push_back(fmt::format("The kernel has already killed {} of this cgroup for memory.",
                                        counted(cgroup.oom_kills.value_or(0), "process")));
  }
}

}  // namespace

std::optional<LimitReport> assess_limit(const Facts& facts, std::span<const Finding> findings) {
  const Snapshot& dump = facts.last();
  if (!dump.cgroup || limit_of(dump) == 0) return std::nullopt;
  LimitReport limit{.limit_bytes = limit_of(dump), .cgroup = *dump.cgroup, .parts = parts_of_charge(dump)};

  const Series series = series_of_levels(facts, demand_of);
  const std::optional<double> pace = facts.record.is_timed() ? recent_pace(facts, series) : std::nullopt;
  const bool is_leaking = std::ranges::any_of(findings, is_leak);
  if (pace) {
    add_time_left(*pace, !has_jvm(dump) || !std::ranges::all_of(findings, &Finding::levelled), limit);
    if (!is_leaking && dump.jvm_sizing) add_need(dump, series, "", limit);
  } else if (series.size() == 1) {
    limit.outlook.emplace_back("This dump alone does not show how fast it fills.");
  } else if (is_leaking) {
    limit.outlook.emplace_back(
        "The growth below does not show in the charge yet, so no time left can be given.");
  } else {
    add_need(dump, series, "The charge is level. ", limit);
  }
  add_kernels_terms(limit);
  return limit;
}

}  // namespace memstat::explanation
