#include "analyzer/commands/budget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/compare/budget_text.hpp"
#include "analyzer/compare/conditions.hpp"
#include "analyzer/compare/learn.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/warn.hpp"
#include "analyzer/workload/launchers.hpp"

namespace memstat {

void warn_of_few_runs(std::size_t count) {
  constexpr std::size_t kAdvisedRuns = 5;
  if (count >= kAdvisedRuns) return;
  warn(fmt::format("{} run{} little of the noise; learn from {} or more", count,
                   count == 1 ? " shows" : "s show", kAdvisedRuns));
}

int budget_command(const BudgetOptions& options) {
  const LearnSettings settings{options.growth ? Bound::growth : Bound::size, parse_margin(options.margin)};
  std::vector<Snapshot> runs;
  for (const std::string& file : options.files) {
    Snapshot run = load_snapshot(file, IfIncomplete::refuse);
    refuse_launcher_dump(file, run);
    run.sites = std::vector<Site>();
    run.regions = std::vector<Region>();
    if (!runs.empty() && run.source != runs[0].source) {
      throw InputError(
          fmt::format("{} and {}: one is memstat's dump and the other the JVM's report; learn from one kind",
                      options.files[0], file));
    }
    if (!runs.empty()) {
      const Comparison both{.before_name = options.files[0],
                            .after_name = file,
                            .before = {.process = runs[0].process},
                            .after = {.process = run.process}};
      std::ranges::for_each(notes_on_conditions(both), warn);
    }
    // A glob takes both files of a dump, which would make the runs look steadier than they are.
    if (run.process && std::ranges::find(runs, run) != runs.end()) continue;
    runs.push_back(std::move(run));
  }
  warn_of_few_runs(runs.size());
  print_piece(join_budget("", learn_limits(runs, settings)));
  return kExitOk;
}

}  // namespace memstat
