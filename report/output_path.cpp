#include "report/output_path.hpp"

#include <algorithm>
#include <optional>

#include "report/units.hpp"

namespace memstat {
namespace {

std::optional<std::string> placeholder(char letter, const ProcessInfo& process) {
  switch (letter) {
    case 'p':
      return std::to_string(process.pid);
    case 'n':
      return std::to_string(process.dump_number);
    case 't': {
      std::string time = format_utc(unix_time_ns(process));
      std::erase_if(time, [](char separator) { return separator == '-' || separator == ':'; });
      return time;
    }
    case 'h': {
      std::string host = process.host;
      std::replace(host.begin(), host.end(), '/', '_');
      return host;
    }
    case '%':
      return "%";
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string expand_path(std::string_view pattern, const ProcessInfo& process) {
  std::string path;
  while (!pattern.empty()) {
    auto value = pattern.size() > 1 && pattern[0] == '%' ? placeholder(pattern[1], process) : std::nullopt;
    path += value ? *value : pattern.substr(0, 1);
    pattern.remove_prefix(value ? 2 : 1);
  }
  return path;
}

}  // namespace memstat
