// What the tests of holders share.
#pragma once

#include <functional>
#include <string>

#include "analyzer/read/json_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {

// A file that tests/holders builds.
inline std::string built(const std::string& name) {
  return fs::read_symlink("/proc/self/exe").parent_path() / name;
}

// A loaded machine must not cut a search short.
inline const Variables kPatient = {{"MEMSTAT_HOLDERS_BUDGET", "100s"}};

inline Command java_command(const Jdk& jdk, const Arguments& flags, const Arguments& program,
                            const std::string& more_classes = "") {
  Command command{.arguments = {jdk.tool("java"), "-XX:TieredStopAtLevel=1", "-cp", built("") + more_classes},
                  .environment = kPatient};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  command.arguments.insert(command.arguments.end(), program.begin(), program.end());
  return command;
}

inline Snapshot dump_holders(const Host& host) {
  const Outcome outcome = run_memstat({"dump", std::to_string(host.pid()), "--holders", "--no-save",
                                       "--format", "json", "--timeout", "110s"});
  INFO(outcome.err << host.out() << host.err());
  REQUIRE(outcome.status == 0);
  return read_json(outcome.out);
}

// The largest of the rows that pass, with the figures of all.
inline Holder sum_of(const Snapshot& dump, const std::function<bool(const Holder&)>& passes) {
  Holder sum;
  for (const Holder& row : dump.holders) {
    if (!passes(row)) continue;
    if (sum.count == 0) {
      sum = row;
    } else {
      sum.bytes += row.bytes;
      sum.count += row.count;
    }
  }
  return sum;
}

inline Holder held(const Snapshot& dump, const std::string& root) {
  return sum_of(dump, [&](const Holder& row) { return held_by(row) == root; });
}

// Of every category, if none is given.
inline Holder in_state(const Snapshot& dump, BlockState state, const std::string& category = "") {
  return sum_of(dump, [&](const Holder& row) {
    return row.state == state && (category.empty() || row.category == category);
  });
}

}  // namespace memstat::test
