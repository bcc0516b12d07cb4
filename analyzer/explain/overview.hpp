// What is said besides the findings, so that an answer without any still tells something.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/explain/facts.hpp"

namespace memstat::explanation {

// What changed in total, and where it went.
std::vector<std::string> overview_of(const Facts& facts);

// Growth that made no finding and why, and what this input cannot show.
std::vector<std::string> notes_on(const Facts& facts, std::span<const Finding> findings);

}  // namespace memstat::explanation
