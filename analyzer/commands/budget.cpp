#include "analyzer/commands/budget.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/compare/learn.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/warn.hpp"

namespace memstat {

int budget_command(const BudgetOptions& options) {
  constexpr std::size_t kAdvisedRuns = 5;
  std::vector<Snapshot> runs;
  for (const std::string& file : options.files) {
    Snapshot run = load_snapshot(file, IfIncomplete::refuse);
    run.sites = std::vector<Site>();
    run.regions = std::vector<Region>();
    if (!runs.empty() && run.source != runs[0].source) {
      throw InputError(
          fmt::format("{} and {}: one is memstat's dump and the other the JVM's report; learn from one kind",
                      options.files[0], file));
    }
    // A glob takes both files of a dump, which would make the runs look steadier than they are.
    if (run.process && std::ranges::find(runs, run) != runs.end()) continue;
    runs.push_back(std::move(run));
  }
  if (runs.size() < kAdvisedRuns) {
    warn(fmt::format("{} run{} little of the noise; learn from {} or more", runs.size(),
                     runs.size() == 1 ? " shows" : "s show", kAdvisedRuns));
  }
  print_piece(learn_budget(runs, options.growth ? Bound::growth : Bound::size));
  return kExitOk;
}

}  // namespace memstat
