#include "analyzer/commands/library.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "analyzer/error.hpp"
#include "analyzer/install_paths.hpp"
#include "report/settings.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

std::string variable_of(std::string flag) {
  std::ranges::transform(flag, flag.begin(),
                         [](char letter) { return letter == '-' ? '_' : std::toupper(letter); });
  return "MEMSTAT_" + flag;
}

void set_flag(const std::string& flag, std::string value) {
  std::string variable = variable_of(flag);
  std::vector<BadSetting> bad;
  read_settings([&](const char* name) { return name == variable ? value.c_str() : nullptr; }, bad);
  if (!bad.empty()) throw InputError(fmt::format("--{}: \"{}\" is not {}", flag, value, bad[0].expected));

  if (flag == "rules") {
    if (access(value.c_str(), R_OK) != 0)
      throw InputError(fmt::format("--rules {}: {}", value, std::strerror(errno)));
    // A start script may change folder before it starts the JVM.
    value = fs::absolute(value);
  }
  setenv(variable.c_str(), value.c_str(), 1);
}

}  // namespace

// Always relative to the executable, so that an installed tree can be moved.
fs::path find_library() {
  fs::path here = fs::read_symlink("/proc/self/exe").parent_path();
  fs::path installed =
      (here / fs::path(kInstalledLibDir).lexically_relative(kInstalledBinDir)).lexically_normal();
  fs::path built = here.parent_path() / "shim";
  for (const fs::path& folder : {here, installed, built}) {
    if (access((folder / kLibraryName).c_str(), R_OK) == 0) return folder / kLibraryName;
  }
  throw InputError(fmt::format("{}: not found in {} or {}", kLibraryName, here.string(), installed.string()));
}

void export_flags(const RunFlags& flags) {
  for (const auto& [flag, value] : flags) {
    if (!value.empty()) set_flag(flag, value);
  }
}

std::map<std::string, std::string> library_variables() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::size_t equals = text.find('=');
    if (text.starts_with("MEMSTAT_") && equals != std::string::npos)
      variables[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return variables;
}

}  // namespace memstat
