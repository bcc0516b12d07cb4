#pragma once

#include "report/snapshot.hpp"

namespace memstat::dump {

// The resident table and its circumstances, or a note on why there is none. It needs the categories.
// Only inside run_exclusively.
void add_resident(Snapshot& snapshot);

}  // namespace memstat::dump
