#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

#include "analyzer/commands/explain.hpp"
#include "analyzer/commands/library.hpp"

namespace memstat {

struct InspectOptions {
  pid_t pid = 0;
  // Empty: no files.
  std::string output_prefix;
  RunFlags flags;
  ExplainOptions explain;
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

int inspect_command(const InspectOptions& options);

}  // namespace memstat
