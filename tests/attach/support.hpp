// What the tests of inspect and attach share.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {

inline fs::path troubles_folder() {
  return fs::read_symlink("/proc/self/exe").parent_path();
}

inline Command troubles(const Jdk& jdk, const Arguments& kinds, const Arguments& flags = {},
                        const fs::path& classes = troubles_folder()) {
  Command command{.arguments = {jdk.tool("java"), "-XX:TieredStopAtLevel=1", "-cp", classes}};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  command.arguments.emplace_back("Troubles");
  command.arguments.insert(command.arguments.end(), kinds.begin(), kinds.end());
  return command;
}

// A loaded machine must not cut anything short.
inline Outcome enter(const std::string& action, pid_t pid, Arguments flags = {}) {
  flags.insert(flags.begin(), {action, std::to_string(pid), "--holders-budget", "100s", "--timeout", "110s"});
  return run_memstat(flags);
}

struct Inspection {
  Snapshot dump;
  nlohmann::json explanation;
  std::string err;

  // Null where there is none.
  nlohmann::json finding(const std::string& key, const std::string& value) const {
    for (const auto& each : explanation["findings"]) {
      if (each[key] == value) return each;
    }
    return {};
  }
};

inline Inspection inspect(pid_t pid) {
  const TempDir folder;
  const Outcome outcome = enter("inspect", pid, {"--format", "json", "-o", folder / "dump"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return {read_json(read_file(folder / "dump.json")), nlohmann::json::parse(outcome.out), outcome.err};
}

inline Snapshot dump_of(pid_t pid) {
  const Outcome outcome = run_memstat({"dump", std::to_string(pid), "--no-save", "--format", "json"});
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  return read_json(outcome.out);
}

// JDK 8 has no Other.
inline std::string direct_category(const Jdk& jdk) {
  return jdk.version == 8 ? "Internal" : "Other";
}

inline bool has_note(const Snapshot& dump, std::string_view words) {
  return std::ranges::any_of(dump.notes,
                             [&](const Note& note) { return note.reason.find(words) != std::string::npos; });
}

}  // namespace memstat::test
