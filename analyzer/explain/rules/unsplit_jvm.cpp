// A JVM whose memory is all one category, as with a stripped libjvm.so. Its heap is mapped, so what it takes
// from malloc is not the heap.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

// What a JVM's compilers, symbols and collector take as it warms up, or later on.
constexpr Bytes kYoungBytes = 48 * kMB;
constexpr Bytes kLaterBytes = 24 * kMB;

}  // namespace

std::vector<Finding> rules::unsplit_jvm(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kJvm);
  if (trend == nullptr) return {};
  const Category& jvm = category_in(facts.last(), category::kJvm);
  const Series series = facts.record.series_of_dumps(
      [](const Snapshot& dump) { return category_in(dump, category::kJvm).malloc.bytes; });
  Rise rise = facts.rise_of(series, kLaterBytes);
  if (facts.record.dumps().size() < 3 && !facts.record.is_one_moment()) {
    // The timeline has only the sum, which is no use where the heap has grown more than malloc.
    if (trend->rise.amount() <= jvm.malloc.bytes && trend->rise.is_steady) {
      rise = trend->rise;
      rise.to.amount = jvm.malloc.bytes;
      rise.from.amount = jvm.malloc.bytes - trend->rise.amount();
    } else if (facts.is_levelled(trend->late_rise) || trend->late_rise.amount() < kLaterBytes) {
      if (facts.record.dumps().size() == 1) return {};
    }
  }
  const Bytes allowed_bytes =
      rise.from.time_ns < kLongestWarmUpNs ? kYoungBytes + jvm.mmap.committed_bytes / 20 : kLaterBytes;
  const Window window = facts.window_of(series, rise);
  Culprit culprit = find_culprit(facts.app, trend->subject, window);
  // The largest site can be the heap's.
  if (culprit.site && culprit.site->is_mapping) culprit.site.reset();
  const bool has_caller =
      culprit.largest && culprit.largest->bytes >= rise.amount() / 2 && is_requested(culprit);
  if (rise.amount() < std::max(has_caller ? 0 : allowed_bytes, facts.least_bytes(rise)) ||
      facts.is_start_up(rise))
    return {};

  Finding finding =
      describe_rise(facts, category::kJvm, "What the JVM takes from malloc, which is not its heap,", rise);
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
