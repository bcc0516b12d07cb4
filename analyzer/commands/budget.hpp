#pragma once

#include <string>
#include <vector>

namespace memstat {

struct BudgetOptions {
  std::vector<std::string> files;
  bool growth = false;
};

int budget_command(const BudgetOptions& options);

}  // namespace memstat
