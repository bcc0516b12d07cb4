#pragma once

#include <vector>

#include "report/notes.hpp"

namespace memstat::past {

// Gives the tracker the threads and the mappings that it has not seen start, and notes what it cannot find.
// Only inside run_exclusively.
void adopt_threads_and_mappings(std::vector<Note>& notes);

// For an inspection, after which no hook keeps them true.
void forget_threads_and_mappings();

}  // namespace memstat::past
