// Growth in what the application allocates: direct memory, zlib, native libraries, and what it asks of the
// JVM.

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {

std::vector<Finding> rules::native_growth(const Facts& facts) {
  std::vector<Finding> findings;
  for (const Trend& trend : facts.trends) {
    const Rise& rise = trend.rise;
    if (rise.amount() < facts.least_bytes(rise) || facts.is_start_up(rise)) continue;
    if (!may_be_requested(trend.memory)) continue;
    const Culprit culprit = facts.culprit_of(trend, rise);
    if (!is_requested(culprit)) continue;
    findings.push_back(describe_growth(facts, trend, rise, culprit));
    findings.back().specificity = Specificity::specific;
  }
  return findings;
}

}  // namespace memstat::explanation
