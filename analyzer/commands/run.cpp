#include "analyzer/commands/run.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "analyzer/error.hpp"
#include "analyzer/workload/dump_files.hpp"
#include "report/settings.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

void prepend(const char* variable, const std::string& entry) {
  const char* rest = std::getenv(variable);
  setenv(variable, (rest != nullptr && *rest != '\0' ? entry + ":" + rest : entry).c_str(), 1);
}

// Two copies of the shim would count everything twice.
void drop_preloaded_shims() {
  const char* inherited = std::getenv("LD_PRELOAD");
  std::string kept;
  for (std::string_view rest = inherited == nullptr ? "" : inherited; !rest.empty();) {
    std::string_view entry = rest.substr(0, rest.find_first_of(": "));
    rest.remove_prefix(std::min(rest.size(), entry.size() + 1));
    if (!entry.empty() && fs::path(entry).filename() != kLibraryName)
      kept.append(kept.empty() ? "" : ":").append(entry);
  }
  setenv("LD_PRELOAD", kept.c_str(), 1);
}

// The loader splits LD_PRELOAD at spaces and colons, and LD_LIBRARY_PATH at colons and semicolons.
void preload(const fs::path& library) {
  drop_preloaded_shims();
  const std::string& path = library.native();
  if (path.find_first_of(": ") == std::string::npos) return prepend("LD_PRELOAD", path);
  if (path.find_first_of(":;") != std::string::npos) {
    throw InputError(path + ": the loader cannot preload a path that holds a colon or a semicolon");
  }
  prepend("LD_LIBRARY_PATH", library.parent_path());
  prepend("LD_PRELOAD", kLibraryName);
}

}  // namespace

int run_command(const RunOptions& options) {
  if (const char* at_exit = std::getenv("MEMSTAT_AT_EXIT"); at_exit == nullptr || *at_exit == '\0') {
    export_flags({{"at-exit", "1"}});
  }
  export_flags(options.flags);
  if (options.command.empty())
    throw InputError("run: no command to start, as in: memstat run -- java -jar app.jar");
  preload(find_library());
  std::vector<BadSetting> bad;
  clear_earlier_dumps(read_settings([](const char* name) { return std::getenv(name); }, bad).output);
  setenv(kRootPidVariable, std::to_string(getpid()).c_str(), 1);

  std::vector<std::string> words = options.command;
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  execvp(arguments[0], arguments.data());
  throw InputError(fmt::format("cannot start {}: {}", words[0], std::strerror(errno)));
}

}  // namespace memstat
