#include "analyzer/compare/names.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "report/edit_distance.hpp"
#include "report/strings.hpp"

namespace memstat {

bool is_pattern(std::string_view text) {
  return text.find_first_of("*?") != std::string_view::npos;
}

bool matches(std::string_view pattern, std::string_view name) {
  std::string escaped;
  for (char character : pattern) {
    if (character == '[' || character == '\\') escaped += '\\';
    escaped += character;
  }
  return fnmatch(escaped.c_str(), std::string(name).c_str(), FNM_CASEFOLD) == 0;
}

std::string nearest_name(std::string_view typed, std::span<const std::string> candidates) {
  constexpr std::size_t kComparedSize = 100;
  const std::string wanted = lowercase(typed.substr(0, kComparedSize));
  return *std::ranges::min_element(candidates, {}, [&](std::string_view candidate) {
    // "Heap" is nearer to "Java Heap" than to "Test".
    const std::string name = lowercase(candidate.substr(0, kComparedSize));
    const std::size_t edits = edit_distance(wanted, name);
    const bool is_part = wanted.size() > 3 && name.find(wanted) != std::string::npos;
    return std::pair(is_part ? 1 : edits, edits);
  });
}

}  // namespace memstat
