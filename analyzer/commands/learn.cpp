#include "analyzer/commands/learn.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "analyzer/commands/budget.hpp"
#include "analyzer/compare/budget_text.hpp"
#include "analyzer/compare/conditions.hpp"
#include "analyzer/compare/learn.hpp"
#include "analyzer/compare/measure.hpp"
#include "analyzer/error.hpp"
#include "analyzer/live/interruption.hpp"
#include "analyzer/read/input.hpp"
#include "analyzer/save.hpp"
#include "analyzer/workload/workload.hpp"
#include "report/printable.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

std::string program_of(const Snapshot& run) {
  const ProcessInfo process = run.process.value_or(ProcessInfo());
  return process.main.value_or("").empty() ? process.program : process.main.value_or("");
}

void prepare_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw InputError(fmt::format("-o {}: {}", folder, error.message()));
  if (access(folder.c_str(), W_OK) != 0)
    throw InputError(fmt::format("-o {}: {}", folder, std::strerror(errno)));
}

std::vector<Snapshot> measure_runs(const LearnOptions& options) {
  std::vector<Snapshot> runs;
  run_interruptibly([&] {
    for (int number = 1; number <= options.runs; ++number) {
      fmt::print(stderr, "memstat: run {} of {}\n", number, options.runs);
      runs.push_back(measure({options.command, options.jvm}).snapshot);
      if (!is_same_program(program_of(runs.front()), program_of(runs.back()))) {
        throw InputError(fmt::format("run 1 measured {}, but run {} measured {}; choose one with --jvm",
                                     program_of(runs.front()), number, program_of(runs.back())));
      }
    }
  });
  return runs;
}

}  // namespace

int learn_command(const LearnOptions& options) {
  if (options.command.empty())
    throw InputError("learn: no command to run, as in: memstat learn -o memory -- java -jar app.jar");
  LearnSettings settings{.margin = parse_margin(options.margin)};
  const std::string budget_path = fs::path(options.folder) / kBudgetFile;
  const std::string baseline_path = fs::path(options.folder) / kBaselineFile;
  // All that can be refused is refused before the runs, which may take long.
  std::string hand_written;
  if (fs::exists(budget_path)) {
    const std::string earlier = read_input(budget_path, kMaxBudgetBytes);
    parse_limits(earlier, budget_path);
    hand_written = hand_written_part(earlier);
    settings.kept = parse_limits(hand_written, budget_path);
    parse_limits(join_budget(hand_written, "[[limit]]\ncategory = '*'\nmax = 0\n"),
                 budget_path + ", to which no [[limit]] can be added");
  }
  prepare_folder(options.folder);

  std::vector<Snapshot> runs = measure_runs(options);
  warn_of_few_runs(runs.size());
  const std::string budget = join_budget(hand_written, learn_limits(runs, settings));
  const std::size_t limits = parse_budget(budget, budget_path).limits.size();
  // A typical run makes the best baseline.
  std::ranges::sort(runs, {},
                    [](const Snapshot& run) { return measure_of(run, kTotal, Measure::committed, true); });
  save_dump(baseline_path, runs[runs.size() / 2]);
  save_text(budget_path, budget);

  const std::size_t kept = settings.kept.limits.size();
  fmt::print("Learnt {} limits for {}{}.\nCommit {} and {}.\n", limits - kept, printable(program_of(runs[0])),
             kept == 0 ? "" : fmt::format(", and kept {} that it had not learnt or that were edited", kept),
             printable(budget_path), printable(baseline_path));
  return kExitOk;
}

}  // namespace memstat
