// The command line. CLI11 is slow to compile, so it stays in this file: a command is an options struct and a
// function in commands/, and an add_ function here.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <functional>
#include <memory>

#include "analyzer/commands/attach.hpp"
#include "analyzer/commands/budget.hpp"
#include "analyzer/commands/diff.hpp"
#include "analyzer/commands/dump.hpp"
#include "analyzer/commands/explain.hpp"
#include "analyzer/commands/export.hpp"
#include "analyzer/commands/gate.hpp"
#include "analyzer/commands/inspect.hpp"
#include "analyzer/commands/learn.hpp"
#include "analyzer/commands/run.hpp"
#include "analyzer/commands/show.hpp"
#include "analyzer/commands/top.hpp"
#include "analyzer/error.hpp"
#include "analyzer/live/top_table.hpp"
#include "report/printable.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

constexpr const char* kExamples = R"(Examples:
  memstat inspect 4242                  who holds the memory of a running JVM
  memstat run -- java -jar app.jar      start a program under libmemstat.so
  memstat dump 4242 > before.txt        its native memory, now
  memstat diff before.txt after.txt --max-growth Zlib=10MB
  memstat gate memory -- mvn verify     fail a build that is over what `memstat learn` saw
  memstat COMMAND --help                a command's flags and examples

Exit status: 0 fine, 1 over budget, 2 bad usage or input.)";

// Leaves CLI11's names for C++ types out of the help.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { label("SUBCOMMAND", "COMMAND"); }

  std::string make_option_opts(const CLI::Option* option) const override {
    if (option->get_positional()) return "";
    std::string text = Formatter::make_option_opts(option);
    return text.starts_with(" TEXT:") ? text.erase(1, std::strlen("TEXT:")) : text;
  }
};

// The chosen command, ready to run. It gives the exit status.
using Action = std::function<int()>;

template <class Options>
struct Subcommand {
  CLI::App& flags;
  Options& options;
};

// The caller binds flags to the options, which `function` gets if this command is chosen.
template <class Options>
Subcommand<Options> add_command(CLI::App& app, Action& action, int (*function)(const Options&),
                                const char* name, const char* description, const char* examples) {
  auto options = std::make_shared<Options>();
  CLI::App* command = app.add_subcommand(name, description)->footer(examples)->group("Commands");
  command->callback([&action, function, options] { action = [=] { return function(*options); }; });
  return {*command, *options};
}

void add_run_flags(CLI::App& flags, RunFlags& values) {
  for (const RunFlag& flag : kRunFlags) {
    std::string& value = values[flag.name];
    CLI::Option* option = flags.add_option(fmt::format("--{}", flag.name), value, flag.help)->take_last();
    option->type_name(flag.value_name == nullptr ? "" : flag.value_name);
    if (flag.value_name != nullptr) continue;
    option->expected(0, 1)->default_str("1");
    flags.add_flag_callback(fmt::format("--no-{}", flag.name), [&value] { value = "off"; })->group("");
  }
}

// `command` is kept from CLI11, which would split "[a,b]" and act on "++".
void add_run(CLI::App& app, Action& action, std::vector<std::string> command) {
  auto [flags, options] = add_command(app, action, run_command, "run", "Start a program under libmemstat.so",
                                      R"(The program follows --, and its signals and exit status pass through.
Each flag sets a variable: --at-exit is MEMSTAT_AT_EXIT.

Examples:
  memstat run -- java -jar app.jar
  memstat run --level detail --output /dumps/app.%p.%n -- java -jar app.jar
  memstat run --interval 5m --threshold 80%,95% --no-at-exit -- ./server)");
  options.command = std::move(command);
  add_run_flags(flags, options.flags);
}

// Cuts the program off the arguments of a command that starts one: what follows "--" or, for a `run` without
// flags, all.
std::vector<std::string> take_program(int& argc, char** argv) {
  const std::string_view name = argc < 3 ? "" : argv[1];
  if (name != "run" && name != "learn" && name != "gate") return {};
  char** end = argv + argc;
  bool has_flags = name != "run" || argv[2][0] == '-';
  char** cut = has_flags ? std::find(argv + 2, end, std::string_view("--")) : argv + 2;
  bool wants_help =
      std::any_of(argv + 2, cut, [](std::string_view word) { return word == "--help" || word == "-h"; });
  if (cut == end && !wants_help) {
    throw InputError(
        fmt::format("{0}: the program must follow --, as in: memstat {0} {1} -- java -jar app.jar", name,
                    name == "run"     ? "FLAGS"
                    : name == "learn" ? "-o FOLDER"
                                      : "FOLDER"));
  }
  argc = static_cast<int>(cut - argv);
  return {has_flags && cut != end ? cut + 1 : cut, end};
}

void add_show(CLI::App& app, Action& action) {
  auto [flags, options] =
      add_command(app, action, show_command, "show", "Print a dump or an NMT report", R"(Examples:
  memstat show memstat.4242.1.json --level detail
  jcmd 4242 VM.native_memory | memstat show - --format json
  memstat show app.log#last             the last of several reports in a log)");
  flags.add_option("FILE", options.file, "A dump, or any text that holds an NMT report; - is standard input")
      ->required();
  flags.add_option("--format", options.format)->check(CLI::IsMember({"text", "json"}));
  flags.add_option("--level", options.level, "detail adds the call sites")
      ->check(CLI::IsMember({"summary", "detail"}));
  flags.add_option("--scale", options.scale, "B, KB, MB or GB");
}

void add_verdict_flags(CLI::App& flags, std::string& format, std::string& color) {
  flags.add_option("--format", format)
      ->check(CLI::IsMember({"text", "table", "verdict", "json", "markdown", "junit"}));
  flags.add_option("--color", color, "auto: on a terminal, unless NO_COLOR is set")
      ->check(CLI::IsMember({"auto", "always", "never"}));
}

void add_diff(CLI::App& app, Action& action) {
  auto [flags, options] = add_command(app, action, diff_command, "diff",
                                      "Show what grew between two reports, and check limits", R"(Examples:
  memstat diff before.txt after.txt --max-growth Zlib=10MB --max-growth Total=5%
  memstat diff main.json branch.json --budget memstat.toml --format markdown
  memstat diff app.log#1 app.log#last --format table
  jcmd 4242 VM.native_memory summary.diff | memstat diff - --max-growth Other=1MB

Exit status: 0 within the limits, 1 over one, 2 bad usage or input.)");
  flags
      .add_option("FILE", options.files,
                  "BEFORE and AFTER, or one of the JVM's own diffs; - is standard input")
      ->required();
  flags
      .add_option("--max-growth", options.max_growth,
                  "Limit the growth in committed bytes of a category or Total")
      ->type_name("NAME=SIZE|PERCENT")
      ->allow_extra_args(false);
  flags.add_option("--budget", options.budget, "A TOML file of limits, as `memstat budget` prints")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_verdict_flags(flags, options.format, options.color);
  flags.add_option("--level", options.level, "detail adds the call sites")
      ->check(CLI::IsMember({"summary", "detail"}));
  flags.add_option("--scale", options.scale, "B, KB, MB or GB, for the text format");
}

void add_margin(CLI::App& flags, std::string& margin) {
  flags.add_option("--margin", margin, "The least room above what the runs showed [128KB]")
      ->type_name("SIZE|PERCENT");
}

void add_jvm_choice(CLI::App& flags, std::string& jvm) {
  flags.add_option("--jvm", jvm,
                   "Of several JVMs, measure the one with this in its main class or command line");
}

void add_learn(CLI::App& app, Action& action, std::vector<std::string> command) {
  auto [flags, options] =
      add_command(app, action, learn_command, "learn", "Run a workload several times, and write its budget",
                  R"(The workload follows --. Limits that you have written or edited are kept.

Examples:
  memstat learn -o memory -- java -jar workload.jar
  memstat learn -o memory --runs 10 --margin 1MB -- mvn verify)");
  options.command = std::move(command);
  flags.add_option("-o,--output", options.folder, "Where budget.toml and baseline.json go")
      ->type_name("FOLDER")
      ->required();
  flags.add_option("--runs", options.runs, "More runs give tighter limits [5]")
      ->check(CLI::Range(1, 1000).description(""));
  add_margin(flags, options.margin);
  add_jvm_choice(flags, options.jvm);
}

void add_gate(CLI::App& app, Action& action, std::vector<std::string> command) {
  auto [flags, options] =
      add_command(app, action, gate_command, "gate", "Run a workload once, and check it against its budget",
                  R"(The workload follows --, and its output goes to stderr.

Examples:
  memstat gate memory -- java -jar workload.jar
  memstat gate memory --format junit --dump target/now.json -- mvn verify > target/memory.xml

Exit status: 0 within the limits, 1 over one, 2 not measured.)");
  options.command = std::move(command);
  flags.add_option("FOLDER", options.folder, "As `memstat learn` wrote it")->required();
  add_verdict_flags(flags, options.format, options.color);
  flags.add_option("--dump", options.dump, "Keep the run's dump in this .json file")->type_name("FILE");
  add_jvm_choice(flags, options.jvm);
}

void add_budget(CLI::App& app, Action& action) {
  auto [flags, options] = add_command(app, action, budget_command, "budget",
                                      "Learn a budget from several runs of one build", R"(Examples:
  memstat budget run*.json > memstat.toml
  memstat diff run1.json new.json --budget memstat.toml)");
  flags.add_option("DUMP", options.files, "A report from the same point of each run; 5 or more are best")
      ->required();
  flags.add_flag("--growth", options.growth,
                 "Limit growth from BEFORE, not size: for a baseline that each job makes anew");
  add_margin(flags, options.margin);
}

void add_period(CLI::App& flags, const char* name, std::chrono::milliseconds& period,
                const std::string& help) {
  auto read = [name, &period](const std::string& text) {
    // A bare number means seconds, as it does to top and timeout.
    auto parsed = parse_duration(text);
    if (!parsed) parsed = parse_duration(text + "s");
    if (!parsed || parsed->count() == 0) {
      throw InputError(fmt::format("{}: \"{}\" is not a period such as 500ms or 2s", name, text));
    }
    period = *parsed;
  };
  flags.add_option_function<std::string>(name, read, help)->type_name("PERIOD");
}

void add_process(CLI::App& flags, pid_t& pid, std::chrono::milliseconds& timeout,
                 const char* help = "A process that runs under libmemstat.so") {
  const auto check = [](const std::string& text) {
    const bool is_number = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
    return is_number ? "" : fmt::format("\"{}\" is not a process id", text);
  };
  flags.add_option("PID", pid, help)->required()->check(check);
  add_period(flags, "--timeout", timeout,
             fmt::format("How long to wait for its answer [{}s]", timeout.count() / 1000));
}

void add_dump(CLI::App& app, Action& action) {
  auto [flags, options] =
      add_command(app, action, dump_command, "dump", "Print the report of a running process", R"(Examples:
  memstat dump 4242 > before.txt
  memstat dump 4242 --format json > before.json
  memstat dump 4242 --holders           held, lost, or awaiting a collection
  memstat dump 4242 --no-save --level detail | less)");
  flags.add_option("--format", options.format)->check(CLI::IsMember({"text", "json"}));
  flags.add_option("--level", options.level, "detail adds the call sites [as in the process]")
      ->check(CLI::IsMember({"summary", "detail"}));
  flags.add_option("--scale", options.scale, "B, KB, MB or GB [as in the process]");
  flags.add_flag("--holders", options.holders, "Also say what holds each block; this pauses the JVM briefly");
  flags.add_flag_callback(
      "--no-save", [&save = options.save] { save = false; },
      "Only print: the process writes no .txt and .json");
  add_process(flags, options.pid, options.timeout);
}

void add_top(CLI::App& app, Action& action) {
  auto [flags, options] =
      add_command(app, action, top_command, "top", "Show a live table of a running process", R"(Examples:
  memstat top 4242
  memstat top 4242 --sort rate --interval 10s --count 6 >> memory.log)");
  flags.add_option("--sort", options.sort, "Each has its first letter as a key [current]")
      ->check(CLI::IsMember(std::vector<std::string>(kTopOrders.begin(), kTopOrders.end())));
  add_period(flags, "--interval", options.interval, "The time between samples [1s]");
  flags.add_option("-n,--count", options.count, "Print this many plain tables, and end")
      ->check(CLI::Range(1, std::numeric_limits<int>::max()).description(""));
  add_process(flags, options.pid, options.timeout);
}

void add_explain_flags(CLI::App& flags, ExplainOptions& options) {
  flags
      .add_option("--app-package", options.app_packages,
                  "Your own code, such as com.example.shop (default: inferred)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("PACKAGE,...");
  flags.add_flag("--all-frames", options.all_frames, "Print each Java stack whole");
  flags.add_option("--format", options.format)->check(CLI::IsMember({"text", "json"}));
}

void add_explain(CLI::App& app, Action& action) {
  auto [flags, options] = add_command(app, action, explain_command, "explain",
                                      "Say what grew and why, and what to try", R"(Examples:
  memstat explain memstat.4242.7.json       from the timeline in one dump
  memstat explain /dumps/app.4242.*.json    from several dumps of one process
  memstat explain monday.txt friday.txt     from NMT's own reports, oldest first)");
  flags.add_option("DUMP", options.files, "Dumps of one process, in any order; - is standard input")
      ->required();
  add_explain_flags(flags, options);
}

void add_inspect(CLI::App& app, Action& action) {
  auto [flags, options] = add_command(app, action, inspect_command, "inspect",
                                      "Say who holds the memory of a running JVM, with no restart",
                                      R"(It pauses the JVM once, to read its heap, and leaves no hook behind.

Examples:
  memstat inspect 4242
  memstat inspect 4242 -o evidence      also write evidence.json and evidence.txt)");
  flags.add_option("-o,--output", options.output_prefix, "Save the dump as PREFIX.json and PREFIX.txt")
      ->type_name("PREFIX");
  flags
      .add_option("--holders-budget", options.flags["holders-budget"],
                  "Stop the search for holders after this long [10s]")
      ->type_name("TIME");
  add_explain_flags(flags, options.explain);
  add_process(flags, options.pid, options.timeout,
              "A HotSpot JVM, or a process that runs under libmemstat.so");
}

void add_attach(CLI::App& app, Action& action) {
  auto [flags, options] =
      add_command(app, action, attach_command, "attach", "Start tracking a running JVM",
                  R"(The flags are those of run, but --at-exit is off. The JVM writes the dumps, so
--output and --prometheus are paths in its file system, from its own folder.

Examples:
  memstat attach 4242
  memstat attach 4242 --interval 5m --threshold 90% --output /dumps/app.%p.%n)");
  add_run_flags(flags, options.flags);
  add_process(flags, options.pid, options.timeout, "A HotSpot JVM");
}

void add_export(CLI::App& app, Action& action) {
  auto [flags, options] = add_command(app, action, export_command, "export",
                                      "Write dumps as a web page, or for another tool", R"(Examples:
  memstat export --format html -o report.html memstat.4242.*.json
  memstat export --format jfr -o memory.jfr memstat.4242.*.json
  memstat export --format pprof -o memory.pb.gz memstat.4242.2.json
  memstat export --format folded memstat.4242.2.json | flamegraph.pl > memory.svg)");
  flags.add_option("DUMP", options.files, "Dumps or NMT reports; - is standard input")->required();
  flags.add_option("--format", options.format)->required()->check(CLI::IsMember(export_formats()));
  flags.add_option("-o,--output", options.output, "The file to write [standard output]");
  flags.add_flag("--native", options.native, "Native call sites, even where the dump has Java callers");
}

int run_command_line(int argc, char** argv) {
  CLI::App app("Shows where a process's native memory is, what grew, and who owns it.", "memstat");
  app.set_version_flag("--version", "memstat " MEMSTAT_VERSION);
  app.footer(kExamples);
  app.require_subcommand(0, 1);
  app.formatter(std::make_shared<HelpFormatter>());

  Action action;
  // One add_ call for each command, in the order of the help.
  add_inspect(app, action);
  const std::vector<std::string> program = take_program(argc, argv);
  add_run(app, action, program);
  add_attach(app, action);
  add_dump(app, action);
  add_top(app, action);
  add_show(app, action);
  add_diff(app, action);
  add_learn(app, action, program);
  add_gate(app, action, program);
  add_budget(app, action);
  add_explain(app, action);
  add_export(app, action);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError&) {
    // CLI11 would list all that follows, and backwards.
    std::string word = app.remaining(true).at(0);
    const char* kind = app.get_subcommands().empty() ? "command" : "argument";
    throw InputError(fmt::format("{}: unknown {} (see --help)", word, word.starts_with('-') ? "flag" : kind));
  } catch (const CLI::ParseError& error) {
    throw InputError(fmt::format("{} (see --help)", error.what()));
  }
  if (!action) throw InputError("a command is required (see --help)");
  return action();
}

}  // namespace
}  // namespace memstat

int main(int argc, char** argv) {
  using namespace memstat;
  try {
    int status = run_command_line(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw InputError(fmt::format("standard output: {}", std::strerror(errno)));
    }
    return status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "memstat: %s\n", printable(error.what()).c_str());
    return kExitBadInput;
  }
}
