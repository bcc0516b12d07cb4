#include "analyzer/commands/diff.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/compare/output/writers.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/warn.hpp"

namespace memstat {
namespace {

Budget budget_of(const DiffOptions& options) {
  if (options.budget.size() > 1) throw InputError("--budget: only one file can be given");
  if (!options.budget.empty() && options.budget[0].empty())
    throw InputError("--budget: the file name is empty");
  Budget budget = options.budget.empty() ? Budget() : load_budget(options.budget[0]);
  for (const std::string& value : options.max_growth) {
    budget.limits.push_back(parse_max_growth(value));
  }
  return budget;
}

Comparison compare_files(const std::vector<std::string>& files, const Budget& budget) {
  const IfIncomplete policy = budget.empty() ? IfIncomplete::warn : IfIncomplete::refuse;
  const auto load = [&](const std::string& file) {
    Report report = load_report(file, policy);
    if (report.baseline && files.size() == 2) {
      warn(report.name + " is a diff, so its present values are used");
      // It lists only the sites that changed.
      report.snapshot.sites.clear();
      report.level = Level::summary;
    }
    return report;
  };
  Report first = load(files[0]);
  if (files.size() == 2) {
    Comparer comparer(std::move(first));
    return std::move(comparer).with(load(files[1]));
  }
  if (first.baseline) return compare_with_baseline(std::move(first));
  if (budget.empty() || std::ranges::count(budget.limits, Bound::growth, &Limit::bound) > 0) {
    throw InputError(first.name +
                     ": not a summary.diff or detail.diff with changes, so AFTER is required too");
  }
  Comparer comparer(first);
  return std::move(comparer).with(std::move(first));
}

bool wants_colour(const std::string& choice) {
  if (choice != "auto") return choice == "always";
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) != 0 && (no_color == nullptr || *no_color == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

int diff_command(const DiffOptions& options) {
  static const std::map<std::string, void (*)(const DiffView&, const Sink&)> writers = {
      {"text", write_diff_text},
      {"table", write_diff_table},
      {"json", write_diff_json},
      {"markdown", write_diff_markdown},
      {"junit", write_diff_junit}};
  if (options.files.size() > 2)
    throw InputError("diff takes BEFORE and AFTER, but " + options.files[2] + " is a third file");
  if (std::ranges::count(options.files, "-") + std::ranges::count(options.budget, "-") > 1) {
    throw InputError("-: standard input can be only one of the files");
  }
  const Budget budget = budget_of(options);
  const Comparison comparison = compare_files(options.files, budget);
  const TextStyle style =
      apply_style_flags({kKB, comparison.level}, options.level, options.scale, comparison.unit_bytes);
  const Verdict verdict = check_budget(comparison, budget);
  writers.at(options.format)({comparison, verdict, style, wants_colour(options.color)}, print_piece);
  return verdict.failures() > 0 ? kExitOverBudget : kExitOk;
}

}  // namespace memstat
