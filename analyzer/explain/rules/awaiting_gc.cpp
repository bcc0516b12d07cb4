// Memory that is freed only after a garbage collection.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {

std::vector<Finding> rules::awaiting_gc(const Facts& facts) {
  std::vector<Finding> findings;
  for (const Trend& trend : facts.trends) {
    const Bytes bytes = std::max(trend.collected_bytes, trend.uncollected_bytes);
    if (is_elastic(trend) || bytes < facts.share_bytes(5)) continue;
    Finding finding{
        .kind = FindingKind::awaiting_gc,
        .owner = trend.owner,
        .bytes = bytes,
        .evidence = {fmt::format(
            "The JVM's cleaner and finalizer threads have freed {} of it. It is now {}.",
            format_size(category_in(facts.last(), trend.subject.front()).freed_after_gc_bytes.value_or(0)),
            format_size(trend.peak.now_bytes))},
        .specificity = Specificity::proven};
    if (trend.uncollected_bytes > trend.collected_bytes) {
      finding.evidence.push_back(
          fmt::format("{} has come since the last collection. Only the next can show that it is freed too.",
                      format_size(trend.uncollected_bytes)));
    }
    Culprit culprit = facts.culprit_at_fullest(trend);
    name_past_owners(facts, trend, culprit, finding);
    // Just after a collection, no caller is left to tell the library by.
    if (!culprit.site && !finding.site.empty()) {
      culprit.library = look_up_library(
          culprit.memory, "category " + trend.subject.front() + "\ncollected from " + finding.site, {});
    }
    const Library& library = culprit.library;
    const bool is_intended = library.collection == Collection::by_design && !library.waits.empty();
    finding.levelled = is_intended && !facts.is_near_limit;
    finding.summary =
        fmt::format("{} is freed only after a garbage collection, and up to {} has waited for one.",
                    name_memory(trend, culprit), format_size(bytes));
    if (is_intended) {
      finding.advice = {library.waits};
    } else {
      advise(facts, culprit, finding);
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace memstat::explanation
