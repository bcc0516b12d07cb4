// MEMSTAT_RULES: the user's own categories.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "shim/classify/frames.hpp"
#include "shim/classify/rules_file.hpp"

namespace memstat::classify {

// Also applies them to the sites that other libraries' constructors have used. Call it once, at the start.
void set_user_rules(std::vector<UserRule> rules);

// The category of the first rule that matches. Only under the classifier's lock.
std::optional<track::CategoryId> match_user_rules(FrameRecord& frame);

// The name as C++ source has it. Other names are given as they are. It allocates from the private heap.
std::string demangle(const char* name);

}  // namespace memstat::classify
