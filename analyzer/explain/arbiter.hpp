#pragma once

#include <vector>

#include "analyzer/explain/explain.hpp"

namespace memstat::explanation {

// Gives the same bytes to the most specific finding, and ranks those that are left.
std::vector<Finding> arbitrate(std::vector<Finding> findings);

}  // namespace memstat::explanation
