#include "shim/hotspot/classes/name_pattern.hpp"

#include <algorithm>

namespace memstat::hotspot::classes {
namespace {

constexpr std::string_view kAddressMark = "+0x";
constexpr std::string_view kLambdaMark = "$$Lambda";
constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::string_view kSeparators = "$_-";

// A word is a hash or a serial number, or ends in a number. "Log4jLogger" stays as it is.
void append_word(std::string& pattern, std::string_view word) {
  const bool is_number = word.find_first_not_of(kHexDigits) == std::string_view::npos &&
                         (word.find_first_of(kDigits) != std::string_view::npos || word.size() >= 8);
  const std::size_t kept = is_number ? 0 : word.find_last_not_of(kDigits) + 1;
  pattern += word.substr(0, kept);
  if (kept < word.size()) pattern += '#';
}

}  // namespace

std::string external_name(std::string_view name) {
  std::string external(name);
  std::ranges::replace(external, '/', '.');
  return external;
}

bool is_hidden_name(std::string_view name) {
  return name.find(kAddressMark) != std::string_view::npos;
}

std::string name_pattern(std::string_view name) {
  if (const std::size_t mark = name.find(kLambdaMark); mark != std::string_view::npos) {
    name = name.substr(0, mark + kLambdaMark.size());
  }
  name = name.substr(0, name.find(kAddressMark));
  std::string pattern = external_name(name.substr(0, name.rfind('/') + 1));
  for (name.remove_prefix(pattern.size()); !name.empty();) {
    const std::size_t end = std::min(name.find_first_of(kSeparators), name.size());
    append_word(pattern, name.substr(0, end));
    pattern += name.substr(end, 1);
    name.remove_prefix(std::min(end + 1, name.size()));
  }
  return pattern;
}

}  // namespace memstat::hotspot::classes
