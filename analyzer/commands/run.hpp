#pragma once

#include <string>
#include <vector>

#include "analyzer/commands/library.hpp"

namespace memstat {

struct RunOptions {
  RunFlags flags;
  std::vector<std::string> command;
};

// Becomes the command, so it comes back only by throwing.
int run_command(const RunOptions& options);

}  // namespace memstat
