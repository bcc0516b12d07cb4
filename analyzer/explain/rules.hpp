// The rules. Each adds its findings, with their evidence but no advice.
#pragma once

#include <optional>

#include "analyzer/explain/explain.hpp"
#include "analyzer/explain/record.hpp"

namespace memstat::explanation {

// Memory that has been freed: awaiting-gc, allocator-retention and past-peak.
void find_freed(const Record& record, std::vector<Finding>& findings);
// After find_freed, since what waits for a collection is not growth.
void find_growth(const Record& record, std::vector<Finding>& findings);
void find_outside(const Record& record, std::vector<Finding>& findings);

// Whether the cgroup has a limit, and what the kernel cannot drop is close to it.
bool is_near_limit(const Snapshot& dump);
// "The cgroup is charged 950MB, 93% of its limit of 1GB."
std::string describe_charge(const Cgroup& cgroup);

std::vector<std::string> advice_for(const Finding& finding, const Record& record);

}  // namespace memstat::explanation
