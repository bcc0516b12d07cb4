// A heap may grow to -Xmx. That is a finding only where the cgroup has no room for it.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"
#include "report/cgroup_levels.hpp"

namespace memstat::explanation {
namespace {

constexpr Bytes kHeapStepBytes = 8 * kMB;

// What the cgroup needs besides the heap. A leak would fill any limit and is no fault of the flags, so a
// large part counts only as far as it has been seen to be level.
Bytes bytes_beside_heap(const Facts& facts, const CgroupLevels& levels) {
  const Snapshot& dump = facts.last();
  const Bytes least_bytes = limit_of(dump) / 10;
  const auto if_large = [&](Bytes bytes) { return bytes >= least_bytes ? bytes : 0; };
  const auto suspect_bytes = [&](const Series& series, const Rise& rise) {
    return if_large(series.size() == 1 ? series.back().amount : facts.is_levelled(rise) ? 0 : rise.amount());
  };
  const Bytes swap_bytes = dump.resident.swap_bytes.value_or(0);
  Bytes bytes = levels.process_bytes + swap_bytes - touched_heap_bytes(dump) -
                if_large(resident_bytes(dump, RowKind::allocator)) -
                if_large(dump.resident.unexplained_bytes);
  for (const Trend& trend : facts.trends) {
    if (trend.memory == Memory::heap || trend.memory == Memory::mapped) continue;
    Bytes held_bytes = resident_bytes(dump, RowKind::category, trend.subject) + swap_bytes;
    if (trend.memory == Memory::threads) held_bytes += resident_bytes(dump, RowKind::stacks);
    if (trend.memory == Memory::unsplit) held_bytes = category_in(dump, category::kJvm).malloc.bytes;
    bytes -= if_large(std::min(held_bytes, suspect_bytes(trend.bytes, trend.rise) + trend.uncollected_bytes));
  }
  // Far from the limit, the rest of the cgroup may be strangers that come and go.
  if (!facts.is_near_limit) return std::max<Bytes>(bytes, 0);
  for (const auto part : {&CgroupLevels::shared_memory_bytes, &CgroupLevels::other_processes_bytes,
                          &CgroupLevels::kernel_bytes}) {
    const Series series = series_of_levels(facts, part);
    bytes += levels.*part - suspect_bytes(series, lasting_rise(series));
  }
  return std::max<Bytes>(bytes, 0);
}

std::string describe_origin(const JvmSizing& sizing) {
  if (sizing.max_heap_was_given.value_or(true)) return "-Xmx";
  return sizing.container_support.value_or(false) ? "which the JVM chose by -XX:MaxRAMPercentage"
                                                  : "which the JVM chose without looking at the limit";
}

// With -Xms the heap is committed from the start, so only its resident part shows the growth.
void add_growth(const Facts& facts, Finding& finding) {
  const Series series = facts.record.series_of_dumps(touched_heap_bytes);
  const Rise rise = lasting_rise(series);
  if (rise.amount() < limit_of(facts.last()) / 10 || rise.has_stopped || !facts.is_near_limit) return;
  const Finding growth = describe_rise(facts, finding.owner, "Its resident part", rise);
  finding.kind = FindingKind::growth;
  finding.bytes_per_second = growth.bytes_per_second;
  finding.evidence.push_back(growth.summary);
}

std::vector<Finding> check_flags(const Facts& facts, const Trend& trend, const JvmSizing& sizing) {
  const Cgroup cgroup = facts.last().cgroup.value_or(Cgroup());
  const Bytes limit_bytes = limit_of(facts.last());
  const Bytes beside_bytes = bytes_beside_heap(facts, levels_of(cgroup));
  const Bytes heap_bytes = touched_heap_bytes(facts.last());
  const Bytes need_bytes = sizing.max_heap_bytes + beside_bytes;
  // A heap that leaves next to nothing is as much to blame, once the limit is near.
  const Bytes margin_bytes = facts.is_near_limit && heap_bytes >= limit_bytes / 2 ? limit_bytes / 20 : 0;
  if (need_bytes + margin_bytes <= limit_bytes + swap_room_bytes(cgroup)) return {};

  Finding finding{
      .kind = FindingKind::large,
      .owner = trend.owner,
      .bytes = heap_bytes,
      .summary = fmt::format(
          "The limit of {} is too small for the JVM's flags: the heap may grow to {} ({}), and the "
          "rest needs {}.",
          format_size(limit_bytes), format_size(sizing.max_heap_bytes), describe_origin(sizing),
          format_size(beside_bytes)),
      .evidence = {
          fmt::format("{} of the heap is resident so far. The JVM collects by the heap's size and not by the "
                      "limit, so garbage alone can fill it.",
                      format_size(heap_bytes))}};
  add_growth(facts, finding);
  const Bytes room_bytes = (limit_bytes - limit_bytes / 10 - beside_bytes) / kHeapStepBytes * kHeapStepBytes;
  const std::string raise = fmt::format("the limit to {}.", format_size(limit_for(need_bytes)));
  if (room_bytes < 2 * kHeapStepBytes) {
    finding.advice = {"No useful heap fits beside the rest. Raise " + raise};
  } else {
    finding.advice = {
        fmt::format("Set -Xmx{}m{}, or raise {}", room_bytes / kMB,
                    sizing.initial_heap_bytes > room_bytes ? " and an -Xms no larger" : "", raise),
        "If the smaller heap ends in an OutOfMemoryError, objects pile up, and a heap dump shows them."};
  }
  return {finding};
}

// A dump of an earlier release has no flags.
std::vector<Finding> check_growth(const Facts& facts, const Trend& trend) {
  if (!facts.is_near_limit || trend.rise.amount() < limit_of(facts.last()) / 10 ||
      facts.is_start_up(trend.rise)) {
    return {};
  }
  Finding finding = describe_rise(facts, trend.owner, trend.owner, trend.rise);
  finding.advice = {
      "Lower -Xmx or -XX:MaxRAMPercentage, or raise the limit, to leave room for what is outside the heap."};
  return {finding};
}

}  // namespace

std::vector<Finding> rules::heap(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kJavaHeap);
  if (trend == nullptr) trend = facts.trend_of(category::kJvm);
  if (trend == nullptr || limit_of(facts.last()) == 0) return {};
  const std::optional<JvmSizing>& sizing = facts.last().jvm_sizing;
  return sizing ? check_flags(facts, *trend, *sizing) : check_growth(facts, *trend);
}

}  // namespace memstat::explanation
