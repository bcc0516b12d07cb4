// What a dump's holders add to the findings: why the memory is still there.
#pragma once

#include <string>
#include <vector>

#include "analyzer/explain/facts.hpp"

namespace memstat::explanation {

// Gives each finding its state, its holder and the advice that follows from them, and adds a finding for each
// state that has much memory and none yet. `findings` are in the arbiter's order, and stay so.
void add_holdings(const Facts& facts, std::vector<Finding>& findings, std::vector<std::string>& notes);

}  // namespace memstat::explanation
