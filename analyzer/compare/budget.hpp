// The limits that a gate checks, from flags or a budget file.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/usage.hpp"

namespace memstat {

inline constexpr std::string_view kTotal = "Total";
inline constexpr Bytes kMaxBudgetBytes = 256 << 10;

enum class Measure { committed, reserved, blocks, threads };
enum class Bound { growth, size, peak };

// As a budget file spells them, in the order of the enums.
inline constexpr auto kMeasureNames =
    std::to_array<std::string_view>({"committed", "reserved", "blocks", "threads"});
inline constexpr auto kBoundKeys = std::to_array<std::string_view>({"max_growth", "max", "max_peak"});

constexpr std::string_view name_of(Measure measure) {
  return kMeasureNames[static_cast<std::size_t>(measure)];
}
constexpr std::string_view key_of(Bound bound) {
  return kBoundKeys[static_cast<std::size_t>(bound)];
}
constexpr bool is_in_bytes(Measure measure) {
  return measure == Measure::committed || measure == Measure::reserved;
}

struct Limit {
  // A name, a pattern or Total.
  std::string category;
  Measure measure = Measure::committed;
  Bound bound = Bound::growth;
  // Bytes or a count. With a percentage, the larger of the two applies.
  std::int64_t amount = 0;
  std::optional<double> percent;
  // The category may be absent from both reports although memstat does not know its name.
  bool optional = false;
  // Counts also what differs between identical runs: see volatile_part.
  bool include_volatile = false;
  // A flag's limit is plain: no other limit overrides it, and no site is ignored for it.
  bool from_flag = false;
  // For messages: "--max-growth Zlib=10MB", "budget.toml: line 7".
  std::string origin;
};

struct IgnoredSite {
  // Matches a function or library of any frame.
  std::string pattern;
  std::string category = "*";
  std::string reason;
};

struct CompilationLimit {
  Bytes peak_bytes = 0;
  std::string origin;
};

struct Budget {
  std::vector<Limit> limits;
  std::vector<IgnoredSite> ignored_sites;
  std::optional<CompilationLimit> compilation;

  bool empty() const { return limits.empty() && !compilation; }
};

// These throw an InputError that names the flag, or the file and the line.
Limit parse_max_growth(std::string_view flag_value);
Budget parse_budget(std::string_view toml, const std::string& name);
Budget load_budget(const std::string& path);
// As parse_budget, but there need be no limit.
Budget parse_limits(std::string_view toml, const std::string& name);

}  // namespace memstat
