// Matching the names that users type.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace memstat {

// Whether `text` has a * or a ?.
bool is_pattern(std::string_view text);
// Ignores case. Only * and ? are special, since symbols are full of brackets.
bool matches(std::string_view pattern, std::string_view name);
// The candidate that takes the fewest edits. There must be one.
std::string nearest_name(std::string_view typed, std::span<const std::string> candidates);

}  // namespace memstat
