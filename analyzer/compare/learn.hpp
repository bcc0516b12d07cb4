#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analyzer/compare/budget.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// The least room that a limit leaves above what the runs showed.
struct Margin {
  std::optional<Bytes> bytes;
  std::optional<double> percent;
};

// An empty value gives the default. Throws InputError.
Margin parse_margin(std::string_view flag_value);

struct LearnSettings {
  // size or growth.
  Bound bound = Bound::size;
  Margin margin;
  // What a person wrote. Nothing is learnt in the place of these limits, and ignored sites are left out.
  Budget kept;
};

// The tables of a budget that further runs like these should pass, marked as in budget_text.hpp.
std::string learn_limits(std::span<const Snapshot> runs, const LearnSettings& settings);

}  // namespace memstat
