#include "analyzer/commands/gate.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "analyzer/commands/diff.hpp"
#include "analyzer/commands/learn.hpp"
#include "analyzer/compare/conditions.hpp"
#include "analyzer/compare/output/writers.hpp"
#include "analyzer/error.hpp"
#include "analyzer/live/interruption.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/save.hpp"
#include "analyzer/workload/dump_files.hpp"
#include "analyzer/workload/workload.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

std::string learnt_file(const std::string& folder, const char* name) {
  std::string path = fs::path(folder) / name;
  if (!fs::exists(path))
    throw InputError(
        fmt::format("{}: no such file; `memstat learn -o {} -- COMMAND` makes it", path, folder));
  return path;
}

std::string main_of(const Snapshot& dump) {
  return dump.process ? dump.process->main.value_or("") : "";
}

// An earlier run's dump must not be there if this one leaves none.
void prepare_dump_path(const fs::path& path, const std::string& baseline) {
  std::error_code error;
  if (path.extension() != ".json" || fs::equivalent(path, baseline, error))
    throw InputError(fmt::format("--dump {}: expected a .json file other than the baseline", path.string()));
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (find_dump(fs::path(path).replace_extension())) fs::remove(path, error);
}

}  // namespace

int gate_command(const GateOptions& options) {
  if (options.command.empty())
    throw InputError("gate: no command to run, as in: memstat gate memory -- java -jar app.jar");
  const Budget budget = load_budget(learnt_file(options.folder, kBudgetFile));
  Report baseline = load_report(learnt_file(options.folder, kBaselineFile), IfIncomplete::refuse);
  if (!options.dump.empty()) prepare_dump_path(options.dump, baseline.name);

  const std::string learnt_main = main_of(baseline.snapshot);
  Report run;
  run_interruptibly([&] { run = measure({options.command, options.jvm, learnt_main}); });
  if (!options.dump.empty()) save_dump(options.dump, run.snapshot);

  const Comparison comparison = Comparer(std::move(baseline)).with(std::move(run));
  const Verdict verdict = judge(comparison, budget);
  // As when a server did not start, and only its client ran.
  const std::string measured_main = main_of(comparison.after);
  if (verdict.failures() == 0 && options.jvm.empty() && !learnt_main.empty() &&
      !is_same_program(learnt_main, measured_main)) {
    throw InputError(
        fmt::format("the budget is for {}, but only {} ran; learn again, or accept it with --jvm",
                    learnt_main, measured_main));
  }
  // A learnt budget has some eighty limits.
  return print_diff({.comparison = comparison, .verdict = verdict, .lists_kept_limits = false},
                    options.format, options.color);
}

}  // namespace memstat
