// Runs a command under memstat, and finds the dump of the process that did the work.
#pragma once

#include <string>
#include <vector>

#include "analyzer/read/report.hpp"

namespace memstat {

struct Workload {
  std::vector<std::string> command;
  // Chooses among several JVMs: a part of the main class, the jar or the command line.
  std::string jvm;
  // The main class or jar of earlier runs, if that is known. It chooses where `jvm` is empty.
  std::string earlier_main;
};

// The dump is whole, and from the exit of a process of this very run. Throws InputError where the command
// fails, or there is not exactly one such dump to choose. Call it within run_interruptibly.
Report measure(const Workload& workload);

}  // namespace memstat
