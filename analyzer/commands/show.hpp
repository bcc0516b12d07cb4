#pragma once

#include <string>

namespace memstat {

struct ShowOptions {
  std::string file;
  std::string format = "text";
  // Empty: as in the file.
  std::string level;
  std::string scale;
};

int show_command(const ShowOptions& options);

}  // namespace memstat
