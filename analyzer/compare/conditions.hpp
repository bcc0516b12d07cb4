// Whether two dumps were taken under like conditions, as far as they tell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analyzer/compare/comparison.hpp"

namespace memstat {

// One moment of one process. The JVM's own reports do not say.
bool is_one_dump(const Comparison& comparison);

// Main classes or jars, apart from a jar's version.
bool is_same_program(std::string_view first, std::string_view second);

// Sentences on what differs besides the program's memory.
std::vector<std::string> notes_on_conditions(const Comparison& comparison);

}  // namespace memstat
