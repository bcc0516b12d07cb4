// More threads, or fuller stacks.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

constexpr Count kManyThreads = 100;
// Enough, where they are of one pool and keep coming.
constexpr Count kSteadyThreads = 25;
// About so many come with any JVM.
constexpr Count kJvmsThreads = 18;
// HotSpot has at least so many small records of each.
constexpr Count kBlocksPerThread = 2;
constexpr Bytes kYoungStackBytes = 64 * kMB;
constexpr Bytes kLaterStackBytes = 8 * kMB;

// HotSpot starts these as it needs them, up to a number that follows the cores.
bool is_jvms_pool(std::string_view name) {
  return std::ranges::any_of(
      std::array{"GC ", "G Conc", "G Refine", "G1 ", "Compiler", "ZWorker", "Shenandoah"},
      [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

}  // namespace

std::vector<Finding> rules::threads(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kThread);
  if (trend == nullptr) return {};
  const Series counts = facts.record.series([](const TimelinePoint& point) { return point.threads; });
  const Rise count = facts.rise_of(counts, kSteadyThreads);
  const Window window = facts.window_of(counts, count);
  const Culprit culprit = find_culprit(facts.app, trend->subject, window);

  // A program that starts fills many pools, each a little.
  const Count gained = counts.back().amount - amount_at(counts, facts.record.time_of(*window.before));
  const bool is_one_pool =
      culprit.pool && culprit.pool->threads >= gained / 2 && !is_jvms_pool(culprit.pool->now.name);
  const bool is_one_caller = culprit.largest && culprit.largest->count >= gained / 2 * kBlocksPerThread;
  const bool is_starting = window.before == &facts.record.nothing() &&
                           count.from.time_ns < kLongestWarmUpNs && !is_one_pool && !is_one_caller;
  const Count added = count.to.amount - std::max(count.from.amount, has_jvm(facts.last()) ? kJvmsThreads : 0);
  const bool keeps_coming = count.keeps_pace && added >= kSteadyThreads && (is_one_pool || is_one_caller);
  const bool are_many =
      keeps_coming || (count.amount() >= (is_starting ? 5 : 1) * kManyThreads && !facts.is_start_up(count));

  // Stacks fill on after the last thread has started, so where there are many, their count gives the shape.
  const Rise rise = are_many ? measured_in(trend->bytes, count) : trend->rise;
  const Bytes allowed_bytes = rise.from.time_ns < kLongestWarmUpNs ? kYoungStackBytes : kLaterStackBytes;
  if (!are_many &&
      (facts.is_start_up(rise) || rise.amount() < std::max(facts.least_bytes(rise), allowed_bytes)))
    return {};

  Finding finding = describe_rise(facts, trend->owner, "Thread", rise);
  finding.evidence.push_back(fmt::format("Threads went from {} to {}.", amount_at(counts, rise.from.time_ns),
                                         amount_at(counts, rise.to.time_ns)));
  name_pool(culprit, finding);
  advise(facts, culprit, finding);
  if (facts.last().resident.transparent_huge_pages == "always" && counts.back().amount > 0 &&
      trend->bytes.back().amount / counts.back().amount >= kMB / 2) {
    finding.evidence.emplace_back(
        "Transparent huge pages are set to always, which can make idle stacks resident.");
    finding.advice.emplace_back(
        "Set transparent huge pages to madvise, or update to a JDK that keeps them off stacks.");
  }
  if (are_many && is_one_caller) name_caller(facts, culprit, finding);
  finding.specificity = Specificity::proven;
  finding.covers = {category::kInternal, "Synchronization", "Lib jvm", "Lib c", owner::kKernel};
  return {finding};
}

}  // namespace memstat::explanation
