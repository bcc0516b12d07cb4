// A rule reads the facts, and owns its thresholds, its evidence and its advice.
#pragma once

#include <vector>

#include "analyzer/explain/explain.hpp"
#include "analyzer/explain/facts.hpp"

namespace memstat::explanation::rules {

#define MEMSTAT_RULE(name) std::vector<Finding> name(const Facts& facts);
#include "analyzer/explain/rules.def"
#undef MEMSTAT_RULE

}  // namespace memstat::explanation::rules
