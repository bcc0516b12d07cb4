#include "report/query.hpp"

#include <fmt/format.h>

#include "report/units.hpp"

namespace memstat {

std::string answer_name(const Query& query) {
  return fmt::format("memstat-answer-{:016x}", encode_query(query));
}

std::string listener_name(const Settings& settings) {
  return fmt::format("memstat SIGNAL={} LEVEL={} SCALE={}B", settings.signal,
                     settings.level == Level::detail ? "detail" : "summary",
                     scale_name(settings.scale_bytes).substr(0, 1));
}

std::optional<Settings> read_listener(std::string_view maps_line) {
  if (maps_line.find(" /memfd:memstat SIGNAL=") == std::string_view::npos) return std::nullopt;
  std::string value;
  auto find_value = [&](std::string_view variable) -> const char* {
    std::string key = fmt::format(" {}=", variable.substr(variable.find('_') + 1));
    std::size_t at = maps_line.find(key);
    if (at == std::string_view::npos) return nullptr;
    std::string_view rest = maps_line.substr(at + key.size());
    value = rest.substr(0, rest.find(' '));
    return value.c_str();
  };
  std::vector<BadSetting> bad;
  Settings settings = read_settings(find_value, bad);
  if (!bad.empty() || settings.signal == 0) return std::nullopt;
  return settings;
}

}  // namespace memstat
