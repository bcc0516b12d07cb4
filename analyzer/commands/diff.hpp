#pragma once

#include <string>
#include <vector>

namespace memstat {

struct Budget;
struct Comparison;
struct DiffView;
struct Verdict;

struct DiffOptions {
  // BEFORE and AFTER, or a single file.
  std::vector<std::string> files;
  std::vector<std::string> max_growth;
  // At most one. An empty name, as from an unset variable, must not pass for no budget.
  std::vector<std::string> budget;
  std::string format = "text";
  std::string color = "auto";
  // Empty: as in the files.
  std::string level;
  std::string scale;
};

int diff_command(const DiffOptions& options);

// Checks the budget, and names callers by the user's own code, as explain does.
Verdict judge(const Comparison& comparison, const Budget& budget);

// Gives the exit status.
int print_diff(DiffView view, const std::string& format, const std::string& color);

}  // namespace memstat
