#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

struct ExplainOptions {
  std::vector<std::string> files;
  std::string format = "text";
  std::vector<std::string> app_packages;
  bool all_frames = false;
};

// Prints what explain has to say of these dumps. `options.files` is not used.
void print_explanation(std::span<const Snapshot> dumps, const ExplainOptions& options);

int explain_command(const ExplainOptions& options);

}  // namespace memstat
