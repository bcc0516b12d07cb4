#pragma once

#include <string>
#include <vector>

namespace memstat {

struct BudgetOptions {
  std::vector<std::string> files;
  bool growth = false;
  std::string margin;
};

int budget_command(const BudgetOptions& options);

void warn_of_few_runs(std::size_t count);

}  // namespace memstat
