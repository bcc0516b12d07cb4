#pragma once

#include <sys/types.h>

#include <chrono>

#include "analyzer/commands/library.hpp"

namespace memstat {

struct AttachOptions {
  pid_t pid = 0;
  RunFlags flags;
  std::chrono::milliseconds timeout = std::chrono::seconds(60);
};

int attach_command(const AttachOptions& options);

}  // namespace memstat
