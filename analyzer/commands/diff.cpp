#include "analyzer/commands/diff.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/compare/conditions.hpp"
#include "analyzer/compare/output/writers.hpp"
#include "analyzer/explain/java_code.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/warn.hpp"
#include "analyzer/workload/launchers.hpp"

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

bool limits_growth(const Budget& budget) {
  return std::ranges::count(budget.limits, Bound::growth, &Limit::bound) > 0;
}

Comparison compare_files(const std::vector<std::string>& files, const Budget& budget) {
  const IfIncomplete policy = budget.empty() ? IfIncomplete::warn : IfIncomplete::refuse;
  const auto load = [&](const std::string& file) {
    Report report = load_report(file, policy);
    if (!budget.empty()) refuse_launcher_dump(report.name, report.snapshot);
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
    Comparison comparison = std::move(comparer).with(load(files[1]));
    std::error_code error;
    const bool is_twice = files[0] == files[1] || std::filesystem::equivalent(files[0], files[1], error) ||
                          is_one_dump(comparison);
    const std::string twice =
        fmt::format("{} and {} are the same dump, so nothing can have grown", files[0], files[1]);
    if (is_twice && limits_growth(budget)) throw InputError(twice);
    if (is_twice) comparison.notes.push_back(twice + ".");
    return comparison;
  }
  if (first.baseline) return compare_with_baseline(std::move(first));
  if (budget.empty() || limits_growth(budget)) {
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

Verdict judge(const Comparison& comparison, const Budget& budget) {
  const explanation::AppCode app({&comparison.after, 1}, {});
  return check_budget(comparison, budget, [&](const explanation::Stack& frames) {
    const auto own = app.find_in(frames);
    return own != frames.end() ? *own : explanation::first_outside_jdk(frames);
  });
}

int print_diff(DiffView view, const std::string& format, const std::string& color) {
  static const std::map<std::string, void (*)(const DiffView&, const Sink&)> writers = {
      {"text", write_diff_text}, {"table", write_diff_table},       {"verdict", write_diff_verdict},
      {"json", write_diff_json}, {"markdown", write_diff_markdown}, {"junit", write_diff_junit}};
  view.colour = wants_colour(color);
  writers.at(format)(view, print_piece);
  return view.verdict.failures() > 0 ? kExitOverBudget : kExitOk;
}

int diff_command(const DiffOptions& options) {
  if (options.files.size() > 2)
    throw InputError("diff takes BEFORE and AFTER, but " + options.files[2] + " is a third file");
  if (std::ranges::count(options.files, "-") + std::ranges::count(options.budget, "-") > 1) {
    throw InputError("-: standard input can be only one of the files");
  }
  const Budget budget = budget_of(options);
  const Comparison comparison = compare_files(options.files, budget);
  const TextStyle style =
      apply_style_flags({kKB, comparison.level}, options.level, options.scale, comparison.unit_bytes);
  const Verdict verdict = judge(comparison, budget);
  return print_diff({comparison, verdict, style}, options.format, options.color);
}

}  // namespace memstat
