#include "analyzer/commands/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <tuple>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/error.hpp"
#include "analyzer/explain/output.hpp"
#include "analyzer/export/series.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

// Takes "com.shop.*", "com.shop." and "com/shop" for "com.shop".
std::string package_named(const std::string& typed) {
  std::string name(trim(typed));
  std::ranges::replace(name, '/', '.');
  name.erase(name.find_last_not_of(".*") + 1);
  if (name.empty() || name.find_first_of("* \t") != std::string::npos) {
    throw InputError("--app-package: \"" + typed +
                     "\" is not a package or a class, such as com.example.shop");
  }
  return name;
}

Explanation explain_with(std::span<const Snapshot> dumps, const ExplainOptions& options) {
  ExplainSettings settings;
  std::ranges::transform(options.app_packages, std::back_inserter(settings.app_packages), package_named);
  return explain(dumps, settings);
}

void print(std::span<const Snapshot> dumps, const Explanation& explanation, const ExplainOptions& options) {
  if (options.format == "json") return write_explanation_json(explanation, print_piece);
  write_explanation_text(dumps, explanation, options.all_frames ? Frames::all : Frames::around_own,
                         print_piece);
}

// Of a container's runs, the reader asks about the one that was killed. The newest may only just have
// started.
const DumpSeries& run_in_question(const std::vector<DumpSeries>& runs) {
  if (runs.size() == 1) return runs.front();
  const auto interest = [&](const DumpSeries& run) {
    const bool passed_threshold = std::ranges::any_of(run, [](const Snapshot& dump) {
      return dump.process && dump.process->trigger == Trigger::threshold;
    });
    const bool has_alarm = !std::ranges::all_of(explain(run).findings, &Finding::levelled);
    return std::tuple(passed_threshold, has_alarm, &run != &runs.back(), &run);
  };
  return *std::ranges::max_element(runs, {}, interest);
}

std::string describe_runs(const std::vector<DumpSeries>& runs, const DumpSeries& chosen) {
  const ProcessInfo first = chosen.front().process.value_or(ProcessInfo());
  return fmt::format(
      "The process was restarted, and these dumps are of {} runs. This is about run {}, which started at {} "
      "and "
      "wrote dumps {} to {}. For another, give only its dumps.",
      runs.size(), &chosen - runs.data() + 1, format_utc(first.start_unix_ns), first.dump_number,
      chosen.back().process.value_or(first).dump_number);
}

}  // namespace

void print_explanation(std::span<const Snapshot> dumps, const ExplainOptions& options) {
  print(dumps, explain_with(dumps, options), options);
}

int explain_command(const ExplainOptions& options) {
  if (std::ranges::count(options.files, "-") > 1)
    throw InputError("-: standard input can be only one of the files");
  const std::vector<DumpSeries> runs = load_runs(options.files);
  const DumpSeries& dumps = run_in_question(runs);
  Explanation explanation = explain_with(dumps, options);
  if (runs.size() > 1) explanation.notes.insert(explanation.notes.begin(), describe_runs(runs, dumps));
  print(dumps, explanation, options);
  return kExitOk;
}

}  // namespace memstat
