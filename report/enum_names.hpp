// An enum's words in the JSON and in the text. Each enum has a names_of, with the names in its order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace memstat {

template <class Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

// A name that only a later release knows gives the first enumerator.
template <class Enum>
constexpr Enum enum_named(std::string_view name) {
  const auto names = names_of(Enum{});
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? Enum{} : static_cast<Enum>(found - names.begin());
}

}  // namespace memstat
