#pragma once

#include "analyzer/compare/comparison.hpp"

namespace memstat {

// memstat sees more than NMT does, and each JDK files some memory under other names. This changes the two
// snapshots and the sites to what both can see, and records what that cost in `notes` and `left_out`.
void reduce_to_common_view(Comparison& comparison);

}  // namespace memstat
