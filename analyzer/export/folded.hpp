#pragma once

#include <span>
#include <string>

#include "analyzer/export/stacks.hpp"

namespace memstat {

// flamegraph.pl's input: "category;outer;inner BYTES" on each line.
std::string export_folded(std::span<const Stack> stacks);

}  // namespace memstat
