// A heap may grow to -Xmx. That is a finding only where the container has no room for it.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {

std::vector<Finding> rules::heap(const Facts& facts) {
  std::vector<Finding> findings;
  const Bytes limit_bytes = facts.last().cgroup.value_or(Cgroup()).limit_bytes.value_or(0);
  for (const Trend& trend : facts.trends) {
    if (trend.memory != Memory::heap && trend.memory != Memory::unsplit) continue;
    if (!facts.is_near_limit || trend.rise.amount() < limit_bytes / 10 || facts.is_start_up(trend.rise))
      continue;
    findings.push_back(describe_rise(facts, trend.owner, trend.owner, trend.rise));
    findings.back().advice = {
        "Lower -Xmx or -XX:MaxRAMPercentage, or raise the limit, to leave room for what is outside the "
        "heap."};
  }
  return findings;
}

}  // namespace memstat::explanation
