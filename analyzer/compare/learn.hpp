#pragma once

#include <span>
#include <string>

#include "analyzer/compare/budget.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// A commented budget file that further runs like these should pass. `bound` is size or growth.
std::string learn_budget(std::span<const Snapshot> runs, Bound bound);

}  // namespace memstat
