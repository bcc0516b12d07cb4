// Checks a comparison against a budget.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analyzer/compare/budget.hpp"
#include "analyzer/compare/callers.hpp"
#include "analyzer/compare/comparison.hpp"

namespace memstat {

// The subject of the check on compilations.
inline constexpr std::string_view kAnyCompilation = "Any compilation";

// One limit, applied to one category.
struct Check {
  std::string subject;
  Limit limit;
  // Only for a limit on growth.
  std::int64_t before = 0;
  std::int64_t after = 0;
  // The limit in bytes or as a count, with any percentage worked out.
  std::int64_t allowed = 0;
  // What the figures leave out, such as "its arenas".
  std::string without;
  // For a failed check: the callers and sites that grew most, or the compilations that are too large.
  std::vector<CallerChange> callers;
  std::vector<SiteChange> sites;
  std::vector<Compilation> compilations;

  std::int64_t value() const { return after - before; }
  bool failed() const { return value() > allowed; }
};

struct Verdict {
  // Failed ones first.
  std::vector<Check> checks;
  // What was ignored, and which limits had nothing to measure.
  std::vector<std::string> notes;

  std::ptrdiff_t failures() const { return std::ranges::count_if(checks, &Check::failed); }
};

// Throws InputError for a limit that names no category, or whose figure a report lacks.
// Without `choose`, it lists no callers.
Verdict check_budget(const Comparison& comparison, const Budget& budget, const FrameChoice& choose = {});

// The figure in the later report that a limit of this kind is held against. Throws InputError too.
std::int64_t figure_for(const Limit& limit, const std::string& subject, const Comparison& comparison,
                        const Budget& budget);

}  // namespace memstat
