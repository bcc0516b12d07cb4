// Running the functions of hosts/scenarios.
#pragma once

#include <unistd.h>

#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {

// The function's name, and its argument if it takes one.
inline Command scenario(Arguments arguments, Variables environment = {}) {
  arguments.insert(arguments.begin(), native_host("scenarios"));
  return {.arguments = std::move(arguments), .environment = std::move(environment)};
}

inline const Bytes kPageBytes = getpagesize();

inline bool is_near(Bytes bytes, Bytes expected_bytes, Bytes slack_bytes = 256 * kKB) {
  return std::abs(bytes - expected_bytes) <= slack_bytes;
}

// Deep stacks bring libunwind in, and the whole of the stack walk.
inline const Variables kDeepStacks = {{"MEMSTAT_LEVEL", "detail"}, {"MEMSTAT_DEPTH", "16"}};

// For a scenario that loops on keeps_going.
inline void survive_constant_dumps(Command command) {
  Host host(std::move(command));
  host.await_line("started");
  int dumps = 0;
  host.await("enough rounds", [&] {
    host.dump();
    return ++dumps >= 20 && host.out().ends_with("enough\n");
  });
  finish_cleanly(host);
}

}  // namespace memstat::test
