#include "analyzer/explain/explain.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "analyzer/explain/arbiter.hpp"
#include "analyzer/explain/holdings.hpp"
#include "analyzer/explain/outlook.hpp"
#include "analyzer/explain/overview.hpp"
#include "analyzer/explain/rules.hpp"

namespace memstat {
namespace {

using namespace explanation;

struct Rule {
  std::string_view name;
  std::vector<Finding> (*find)(const Facts&);
};

constexpr auto kRules = std::to_array<Rule>({
#define MEMSTAT_RULE(name) {#name, rules::name},
#include "analyzer/explain/rules.def"
#undef MEMSTAT_RULE
});

}  // namespace

Explanation explain(std::span<const Snapshot> dumps, const ExplainSettings& settings) {
  if (dumps.empty()) return {};
  const Facts facts(dumps, settings);
  std::vector<Finding> findings;
  for (const Rule& rule : kRules) {
    for (Finding& finding : rule.find(facts)) {
      finding.rule = rule.name;
      findings.push_back(std::move(finding));
    }
  }
  findings = arbitrate(std::move(findings));
  std::vector<std::string> notes;
  add_holdings(facts, findings, notes);
  std::ranges::move(notes_on(facts, findings), std::back_inserter(notes));
  return {.limit = assess_limit(facts, findings),
          .findings = findings,
          .overview = overview_of(facts),
          .notes = notes};
}

}  // namespace memstat
