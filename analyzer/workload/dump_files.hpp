// The dumps that a run has left on disk.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

struct DumpFile {
  // Its path without ".json" or ".txt".
  std::string prefix;
  ProcessInfo process;
};

// Empty where PREFIX.json is absent or is no dump.
std::optional<DumpFile> find_dump(const std::string& prefix);

// Those that the process's children wrote as PREFIX.PID.
std::vector<DumpFile> children_of(const DumpFile& parent);

// Clears the names that a run with this MEMSTAT_OUTPUT will write, so that one which is killed leaves no dump
// to be taken for its own.
void clear_earlier_dumps(const std::string& output);

}  // namespace memstat
