// The environment, without getenv and setenv: shells bring their own, which do not work before main.
#pragma once

#include <string_view>
#include <vector>

namespace memstat::os {

// Null where it is not set.
const char* find_variable(const char* name);
std::vector<std::string_view> variable_names_starting_with(std::string_view prefix);
// For a variable that is not set yet. Only while the process has one thread.
void add_variable(std::string_view name, std::string_view value);

}  // namespace memstat::os
