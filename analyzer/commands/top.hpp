#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>

namespace memstat {

struct TopOptions {
  pid_t pid = 0;
  std::chrono::milliseconds interval = std::chrono::seconds(1);
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  // One of kTopOrders.
  std::string sort = "current";
  // 0: no end.
  int count = 0;
};

int top_command(const TopOptions& options);

}  // namespace memstat
