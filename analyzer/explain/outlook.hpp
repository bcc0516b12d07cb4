#pragma once

#include <optional>
#include <span>

#include "analyzer/explain/facts.hpp"
#include "analyzer/explain/limit.hpp"

namespace memstat::explanation {

// Empty without a cgroup limit.
std::optional<LimitReport> assess_limit(const Facts& facts, std::span<const Finding> findings);

}  // namespace memstat::explanation
