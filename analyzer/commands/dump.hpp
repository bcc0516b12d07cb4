#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

namespace memstat {

struct DumpOptions {
  pid_t pid = 0;
  std::string format = "text";
  // Empty: the process's own setting.
  std::string level;
  std::string scale;
  bool save = true;
  bool holders = false;
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
};

int dump_command(const DumpOptions& options);

}  // namespace memstat
