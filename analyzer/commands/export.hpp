#pragma once

#include <string>
#include <vector>

namespace memstat {

struct ExportOptions {
  std::string format;
  std::string output = "-";
  // Native call sites even where the dump has Java callers.
  bool native = false;
  std::vector<std::string> files;
};

std::vector<std::string> export_formats();

int export_command(const ExportOptions& options);

}  // namespace memstat
