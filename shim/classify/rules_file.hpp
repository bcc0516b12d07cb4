// The TOML form of the user's rules.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace memstat::classify {

inline constexpr std::size_t kMaxRulesFileBytes = 64 << 10;

// An empty pattern matches anything.
struct UserRule {
  std::string category;
  std::string library;
  std::string function;
  bool operator==(const UserRule&) const = default;
};

// Its message starts with the line, as "line 3: ...".
struct RulesError : std::runtime_error {
  RulesError(std::size_t line, std::string_view cause);
};

std::vector<UserRule> parse_rules(std::string_view text);

}  // namespace memstat::classify
