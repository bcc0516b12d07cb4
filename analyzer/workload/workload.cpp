#include "analyzer/workload/workload.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <functional>

#include "analyzer/compare/conditions.hpp"
#include "analyzer/error.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/warn.hpp"
#include "analyzer/workload/dump_files.hpp"
#include "analyzer/workload/family.hpp"
#include "analyzer/workload/launchers.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

// Each run has a new one, so no dump in it is stale.
class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::absolute(fs::temp_directory_path()) / "memstat.XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr)
      throw InputError(fmt::format("{}: {}", path_, std::strerror(errno)));
  }
  ~ScratchFolder() {
    std::error_code error;
    fs::remove_all(path_, error);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// A JVM of the run, known from its dump, from the watch on it, or from both.
struct Jvm {
  std::int64_t pid = 0;
  std::optional<DumpFile> dump;
  SeenJvm seen{.is_running = false};

  std::string main() const { return dump ? dump->process.main.value_or("") : ""; }

  bool any_word(const auto& holds) const {
    return holds(main()) || std::ranges::any_of(seen.command_line, holds);
  }

  bool is_named(std::string_view text) const { return main().find(text) != std::string::npos; }

  bool mentions(std::string_view text) const {
    return any_word([&](std::string_view word) { return word.find(text) != std::string_view::npos; });
  }

  // Start scripts ask `java -version`.
  bool is_tool() const {
    return any_word(names_java_tool) || (dump && dump->process.program == "java" && dump->process.main == "");
  }

  bool runs(std::string_view program) const {
    if (dump) return is_same_program(main(), program);
    return any_word(
        [&](std::string_view word) { return is_same_program(word.substr(word.rfind('/') + 1), program); });
  }

  std::string description() const {
    const std::string name = !main().empty() ? main() : dump ? dump->process.program : "a JVM";
    return fmt::format("{} (pid {}{})", name, pid, dump ? "" : ", no dump");
  }
};

void check_status(int status, const std::string& program) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return;
  throw InputError(fmt::format("the workload failed, so nothing was measured: {} {}", program,
                               WIFEXITED(status) ? fmt::format("exited with status {}", WEXITSTATUS(status))
                                                 : fmt::format("was killed by signal {}", WTERMSIG(status))));
}

std::vector<DumpFile> exit_dumps_in(const std::string& folder) {
  std::vector<DumpFile> dumps;
  for (fs::path path : fs::directory_iterator(folder)) {
    if (path.extension() != ".json") continue;
    std::optional<DumpFile> dump = find_dump(path.replace_extension());
    if (dump && dump->process.trigger == Trigger::exit) dumps.push_back(std::move(*dump));
  }
  return dumps;
}

std::vector<Jvm> list_jvms(const Family& family, const std::vector<DumpFile>& dumps) {
  std::map<std::int64_t, Jvm> by_pid;
  for (const auto& [pid, seen] : family.jvms()) {
    by_pid[pid].seen = seen;
  }
  for (const DumpFile& dump : dumps) {
    if (!dump.process.jvm.empty()) by_pid[dump.process.pid].dump = dump;
  }
  std::vector<Jvm> jvms;
  for (auto& [pid, jvm] : by_pid) {
    jvm.pid = pid;
    jvms.push_back(std::move(jvm));
  }
  return jvms;
}

std::string describe(const std::vector<Jvm>& jvms) {
  constexpr std::size_t kListed = 8;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < std::min(jvms.size(), kListed); ++index) {
    names.push_back(jvms[index].description());
  }
  return fmt::format("{}{}", fmt::join(names, ", "), jvms.size() > kListed ? ", ..." : "");
}

bool may_be_wanted(const Jvm& jvm, const Workload& workload) {
  // Maven has the names of tests among its arguments.
  if (!workload.jvm.empty()) return jvm.is_tool() ? jvm.is_named(workload.jvm) : jvm.mentions(workload.jvm);
  return !jvm.is_tool() || (names_java_tool(workload.earlier_main) && jvm.runs(workload.earlier_main));
}

// Keeps those that are preferred, if there are any.
void prefer(std::vector<Jvm>& jvms, const auto& is_preferred) {
  if (std::ranges::any_of(jvms, is_preferred)) std::erase_if(jvms, std::not_fn(is_preferred));
}

DumpFile choose_jvm(const std::vector<Jvm>& all, const Workload& workload) {
  std::vector<Jvm> jvms = all;
  std::erase_if(jvms, [&](const Jvm& jvm) { return !may_be_wanted(jvm, workload); });
  if (!workload.jvm.empty()) {
    // A client has the server's name on its class path. One without a dump has no name, so it stays in.
    prefer(jvms, [&](const Jvm& jvm) { return !jvm.dump || jvm.is_named(workload.jvm); });
    prefer(jvms, [&](const Jvm& jvm) { return !jvm.dump || jvm.main() == workload.jvm; });
    if (jvms.empty())
      throw InputError(fmt::format("--jvm {}: no JVM has that in its name or command line; these ran: {}",
                                   workload.jvm, describe(all)));
  } else if (!workload.earlier_main.empty()) {
    prefer(jvms, [&](const Jvm& jvm) { return jvm.runs(workload.earlier_main); });
  }
  if (jvms.empty()) {
    throw InputError(
        fmt::format("only tools ran: {}. Tests may have been skipped as up to date; to measure a tool "
                    "itself, name it with --jvm",
                    describe(all)));
  }
  if (jvms.size() > 1) {
    throw InputError(fmt::format(
        "{} JVMs could be the one to measure: {}. Choose with --jvm TEXT, or run tests in one fork",
        jvms.size(), describe(jvms)));
  }
  const Jvm& jvm = jvms[0];
  if (jvm.dump) return *jvm.dump;
  throw InputError(fmt::format("the JVM with pid {} left no dump: {}", jvm.pid,
                               jvm.seen.is_running
                                   ? "it is still running, so have the workload stop it"
                                   : "it was killed, or was started without LD_PRELOAD and MEMSTAT_OUTPUT"));
}

// Without a JVM, only a program that did all its work itself is worth measuring.
DumpFile choose_native(const Family& family, const std::vector<DumpFile>& dumps, const Workload& workload) {
  const auto own =
      std::ranges::find(dumps, family.command_pid(), [](const DumpFile& dump) { return dump.process.pid; });
  if (own == dumps.end() || is_launcher(own->process.program) || family.had_children() ||
      !workload.jvm.empty() || !workload.earlier_main.empty() ||
      load_snapshot(own->prefix + ".json").total_malloc.value_or(Blocks()).peak_bytes.value_or(0) == 0) {
    throw InputError(
        fmt::format("no JVM left a dump in this run of {}. One that is killed leaves none, nor does one in a "
                    "container or "
                    "without memstat's variables",
                    workload.command[0]));
  }
  warn(fmt::format("no JVM ran, so {} itself is measured", own->process.program));
  return *own;
}

void become(const Workload& workload, const std::string& folder) {
  // A daemon that is running already was not started under memstat, and a new one would stay under it.
  const char* options = std::getenv("GRADLE_OPTS");
  setenv("GRADLE_OPTS",
         fmt::format("{} -Dorg.gradle.daemon=false", options == nullptr ? "" : options).c_str(), 1);
  std::string output;
  for (const char character : folder) {
    output.append(character == '%' ? 2 : 1, character);
  }
  std::vector<std::string> words{"memstat", "run", "--at-exit=1", "--output=" + output + "/%p.%n", "--"};
  words.insert(words.end(), workload.command.begin(), workload.command.end());
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execv("/proc/self/exe", arguments.data());
  throw InputError(fmt::format("cannot start memstat run: {}", std::strerror(errno)));
}

}  // namespace

Report measure(const Workload& workload) {
  const ScratchFolder folder;
  Family family([&] { become(workload, folder.path()); });
  check_status(family.await_command(), workload.command[0]);
  family.await_jvms([&](const SeenJvm& seen) { return may_be_wanted({.seen = seen}, workload); });

  const std::vector<DumpFile> dumps = exit_dumps_in(folder.path());
  const std::vector<Jvm> jvms = list_jvms(family, dumps);
  const DumpFile chosen = jvms.empty() ? choose_native(family, dumps, workload) : choose_jvm(jvms, workload);
  Report report = load_report(chosen.prefix + ".json", IfIncomplete::refuse);
  report.name = "this run";
  return report;
}

}  // namespace memstat
