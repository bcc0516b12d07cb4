#pragma once

#include <string>
#include <vector>

#include "analyzer/compare/budget.hpp"
#include "analyzer/compare/comparison.hpp"

namespace memstat {

// The categories, or Total, that one of the budget's limits applies to. A typing slip must not turn a gate
// off, so this throws InputError for a name that nobody knows. Adds to `notes` where there is nothing to
// measure.
std::vector<std::string> subjects_of(const Limit& limit, const Budget& budget, const Comparison& comparison,
                                     std::vector<std::string>& notes);

}  // namespace memstat
