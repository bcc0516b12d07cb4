#pragma once

#include <string>
#include <vector>

namespace memstat {

// What `learn` writes into its folder, and `gate` reads.
inline constexpr const char* kBudgetFile = "budget.toml";
inline constexpr const char* kBaselineFile = "baseline.json";

struct LearnOptions {
  std::string folder;
  int runs = 5;
  std::string margin;
  std::string jvm;
  std::vector<std::string> command;
};

int learn_command(const LearnOptions& options);

}  // namespace memstat
