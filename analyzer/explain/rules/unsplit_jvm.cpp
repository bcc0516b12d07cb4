// A JVM whose memory is all one category, as with a stripped libjvm.so. Its heap is mapped, so what it takes
// from malloc is not the heap.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

// What a JVM's compilers, symbols and collector take as it warms up, or later on.
constexpr Bytes kYoungJvmBytes = 48 * kMB;
constexpr Bytes kWarmJvmBytes = 24 * kMB;

// Its own blocks are small, and few of them come at an even pace.
constexpr Bytes kLargeBlockBytes = 4 * kKB;
constexpr Bytes kUnabatedBytes = 12 * kMB;

// The timeline has only the sum with the heap. Where there are few dumps, that serves unless the heap has
// grown.
Rise malloc_rise(const Facts& facts, const Trend& trend, const Series& by_dump) {
  const Bytes malloc_bytes = by_dump.back().amount;
  const std::size_t dumps = facts.record.dumps().size();
  Rise rise = trend.rise;
  if (dumps > 2 || !rise.is_steady || rise.amount() > malloc_bytes)
    return dumps > 1 ? facts.rise_of(by_dump, kUnabatedBytes) : Rise();
  rise.from.amount = malloc_bytes - rise.amount();
  rise.to.amount = malloc_bytes;
  return rise;
}

}  // namespace

std::vector<Finding> rules::unsplit_jvm(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kJvm);
  if (trend == nullptr) return {};
  const Series series = facts.record.series_of_dumps(
      [](const Snapshot& dump) { return category_in(dump, category::kJvm).malloc.bytes; });
  const Rise rise = malloc_rise(facts, *trend, series);
  if (rise.amount() < facts.least_bytes(rise) || facts.is_start_up(rise)) return {};

  const Window window = facts.window_of(series, rise);
  const Culprit culprit = find_culprit(facts.app, trend->subject, window);
  const Blocks& before = category_in(*window.before, category::kJvm).malloc;
  const Category& jvm = category_in(facts.last(), category::kJvm);
  const bool has_caller =
      culprit.largest && culprit.largest->bytes >= rise.amount() / 2 && is_requested(culprit);
  const bool is_unabated = rise.keeps_pace && rise.amount() >= kUnabatedBytes &&
                           rise.amount() / kLargeBlockBytes >= jvm.malloc.count - before.count;
  const Bytes allowed_bytes =
      rise.from.time_ns < kLongestWarmUpNs ? kYoungJvmBytes + jvm.mmap.committed_bytes / 20 : kWarmJvmBytes;
  if (!has_caller && !is_unabated && rise.amount() < allowed_bytes) return {};

  Finding finding = describe_rise(facts, category::kJvm, "The JVM's malloc, which is not its heap,", rise);
  name_site(culprit, finding);
  name_pool(culprit, finding);
  name_caller(facts, culprit, finding);
  advise(facts, culprit, finding);
  finding.advice.emplace_back(
      "Install the JDK's debug symbols, or use a JDK whose libjvm.so is not stripped, to see what this "
      "memory is.");
  finding.specificity = Specificity::specific;
  return {finding};
}

}  // namespace memstat::explanation
