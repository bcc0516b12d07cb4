#pragma once

#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {

// The program Oracle, with its agent.
inline Command oracle(const Jdk& jdk, const std::string& mode, Arguments flags = {},
                      const std::string& agent_options = "") {
  const std::string folder = build_dir() / "tests/stacks";
  flags.push_back("-agentpath:" + folder + "/liboracle.so=" + agent_options);
  flags.push_back("-Djava.library.path=" + folder);
  return {.arguments = jdk.java(flags, {"Oracle", mode}), .environment = {{"MEMSTAT_PRINT", "0"}}};
}

inline std::string direct_category(const Jdk& jdk) {
  return jdk.version == 8 ? "Internal" : "Other";
}

// The sum over the callers in a category that have a frame which starts with the text.
inline Blocks through(const Snapshot& dump, const std::string& category, const std::string& frame) {
  Blocks sum;
  for (const JavaCaller& caller : dump.java_callers) {
    if (caller.category != category || std::ranges::none_of(caller.frames, [&](const std::string& each) {
          return each.starts_with(frame);
        })) {
      continue;
    }
    sum.bytes += caller.bytes;
    sum.count += caller.count;
  }
  return sum;
}

inline std::string note_on_stacks(const Snapshot& dump) {
  const auto note = std::ranges::find(dump.notes, "java stacks", &Note::feature);
  return note == dump.notes.end() ? "" : note->reason;
}

}  // namespace memstat::test
