// Memory that was much higher than it is.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {

std::vector<Finding> rules::past_peak(const Facts& facts) {
  std::vector<Finding> findings;
  const Bytes limit_bytes = facts.last().cgroup.value_or(Cgroup()).limit_bytes.value_or(0);
  for (const Trend& trend : facts.trends) {
    const Peak& peak = trend.peak;
    const bool is_compiler = trend.memory == Memory::compiler;
    // Files that were mapped and unmapped again took no memory that the kernel could not drop.
    if (is_elastic(trend) || trend.memory == Memory::mapped) continue;
    if (peak.freed_bytes < std::max(facts.share_bytes(10), is_compiler ? kUsualCompilerBytes : 0)) continue;
    const Bytes size_bytes = facts.record.size_bytes();
    const bool is_danger = peak.freed_bytes >= size_bytes / 2 ||
                           (limit_bytes > 0 && size_bytes + peak.freed_bytes >= limit_bytes / 5 * 4);
    Finding finding{.kind = FindingKind::past_peak,
                    .owner = trend.subject.front(),
                    .bytes = peak.freed_bytes,
                    .levelled = !is_danger,
                    .summary = fmt::format("{} reached {}{}, and is now {}.", trend.subject.front(),
                                           format_size(peak.now_bytes + peak.freed_bytes),
                                           peak.time_ns ? at_time(facts.record, *peak.time_ns) : "",
                                           format_size(peak.now_bytes)),
                    // A compilation is the cause of what the allocator holds after it.
                    .specificity = is_compiler ? Specificity::specific : Specificity::symptom};
    const Culprit culprit = facts.culprit_at_fullest(trend);
    name_past_owners(facts, trend, culprit, finding);
    finding.advice = {
        is_compiler ? culprit.library.leak
                    : "A limit must leave room for the peak. Bound how much of that work runs at once."};
    if (facts.last().source == Source::memstat)
      finding.advice.emplace_back("MEMSTAT_THRESHOLD takes a dump during the next peak.");
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace memstat::explanation
