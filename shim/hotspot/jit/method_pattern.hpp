// Choosing methods as users name them. Nothing here calls malloc.
#pragma once

#include <string_view>

#include "shim/os/text.hpp"

namespace memstat::hotspot::jit {

// As "java.lang.String::indexOf(II)I". A longer name is cut.
using MethodName = os::FixedText<1000>;

// Java, HotSpot and its logs differ in whether they write `.`, `/` or `::`.
inline MethodName with_plain_separators(std::string_view text) {
  MethodName plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("::")) ++at;
    plain.add(text[at] == ':' || text[at] == '/' ? '.' : text[at]);
  }
  return plain;
}

// The pattern stands for the class, or the method, or, if it has a bracket, the method with its signature.
inline bool matches_method(std::string_view pattern, std::string_view method) {
  const auto matches_up_to = [&](std::size_t end) {
    return os::matches_pattern(with_plain_separators(pattern).view(),
                               with_plain_separators(method.substr(0, end)).view());
  };
  if (os::contains(pattern, "(")) return matches_up_to(method.size());
  return pattern.empty() || matches_up_to(method.find('(')) || matches_up_to(method.find("::"));
}

}  // namespace memstat::hotspot::jit
