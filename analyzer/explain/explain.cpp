#include "analyzer/explain/explain.hpp"

#include <algorithm>
#include <array>

#include "analyzer/explain/rules.hpp"

namespace memstat {

std::string_view kind_name(FindingKind kind) {
  constexpr std::array kNames = {"growth", "awaiting-gc", "allocator-retention", "past-peak",
                                 "outside-process"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::vector<Finding> explain(std::span<const Snapshot> dumps) {
  using namespace explanation;
  std::vector<Finding> findings;
  if (dumps.empty()) return findings;
  const Record record(dumps);
  find_freed(record, findings);
  find_growth(record, findings);
  find_outside(record, findings);
  for (Finding& finding : findings) {
    if (finding.advice.empty()) finding.advice = advice_for(finding, record);
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::bytes);
  return findings;
}

}  // namespace memstat
