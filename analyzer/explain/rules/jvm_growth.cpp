// Growth in HotSpot's own categories, beyond what a healthy JVM adds.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

// More than the symbols, dictionaries and tables that any one class brings.
constexpr Bytes kBytesPerClass = 8 * kKB;

struct Allowance {
  std::string_view category;
  Bytes young_bytes;
  Bytes later_bytes;
  // For growth that keeps its pace, and that new classes do not account for.
  Bytes unabated_bytes;
};

constexpr auto kAllowances = std::to_array<Allowance>({
    {category::kCode, 256 * kMB, 64 * kMB, 256 * kMB},
    {category::kCompiler, 96 * kMB, 96 * kMB, 96 * kMB},
    {category::kSymbol, 64 * kMB, 16 * kMB, 8 * kMB},
    {category::kInternal, 8 * kMB, 8 * kMB, 8 * kMB},
    {category::kTracing, 64 * kMB, 32 * kMB, 32 * kMB},
    {category::kMemstat, 64 * kMB, 64 * kMB, 64 * kMB},
    {category::kSharedClassSpace, 256 * kMB, 256 * kMB, 256 * kMB},
});
constexpr Allowance kUsualAllowance{"", 32 * kMB, 16 * kMB, 8 * kMB};

Bytes allowed_bytes(const Facts& facts, const Trend& trend, const Rise& rise) {
  const Record& record = facts.record;
  const auto found = std::ranges::find(kAllowances, trend.subject.front(), &Allowance::category);
  const Allowance& allowance = found == kAllowances.end() ? kUsualAllowance : *found;
  const bool is_young = rise.from.time_ns < kLongestWarmUpNs;
  Bytes bytes = is_young ? allowance.young_bytes : allowance.later_bytes;
  // NMT's reports do not say how old the process is.
  if (!record.is_timed()) bytes = std::max(bytes / 2, allowance.later_bytes);

  const TimelinePoint& before = record.point_at(rise.from.time_ns);
  if (trend.owner.starts_with(category::kGc)) {
    // The collector's tables grow with the heap, and some are made at the start for all that it may become.
    const Category& heap = category_in(facts.last(), category::kJavaHeap);
    return bytes +
           std::max<Bytes>(heap.committed_bytes - bytes_of(before.categories, {category::kJavaHeap}), 0) / 4 +
           (is_young && record.is_timed() ? heap.reserved_bytes / 16 : 0);
  }
  const std::optional<Count> classes = record.points().back().classes;
  if (!rise.keeps_pace || !classes) return bytes;
  const Count new_classes = std::clamp<Count>(*classes - before.classes.value_or(0), 0, bytes);
  return std::min(bytes, allowance.unabated_bytes + new_classes * kBytesPerClass);
}

}  // namespace

std::vector<Finding> rules::jvm_growth(const Facts& facts) {
  std::vector<Finding> findings;
  for (const Trend& trend : facts.trends) {
    if (trend.memory != Memory::jvm && trend.memory != Memory::compiler) continue;
    const auto is_too_much = [&](const Rise& rise) {
      return rise.amount() >= std::max(allowed_bytes(facts, trend, rise), facts.least_bytes(rise));
    };
    const bool is_whole = is_too_much(trend.rise) && !facts.is_levelled(trend.rise);
    if (!is_whole && !is_too_much(trend.late_rise)) continue;
    const Rise& rise = is_whole ? trend.rise : trend.late_rise;
    findings.push_back(describe_growth(facts, trend, rise, facts.culprit_of(trend, rise)));
  }
  return findings;
}

}  // namespace memstat::explanation
