#pragma once

#include <string>
#include <vector>

namespace memstat {

struct GateOptions {
  std::string folder;
  std::string format = "verdict";
  std::string color = "auto";
  std::string jvm;
  // Where to keep the run's dump. Empty: nowhere.
  std::string dump;
  std::vector<std::string> command;
};

int gate_command(const GateOptions& options);

}  // namespace memstat
