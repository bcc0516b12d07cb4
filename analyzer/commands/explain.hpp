#pragma once

#include <string>
#include <vector>

namespace memstat {

struct ExplainOptions {
  std::vector<std::string> files;
  std::string format = "text";
};

int explain_command(const ExplainOptions& options);

}  // namespace memstat
