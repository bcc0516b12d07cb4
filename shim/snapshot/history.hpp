// What is watched between dumps: the timeline. Only inside run_exclusively.
#pragma once

#include "report/snapshot.hpp"

namespace memstat::dump {

void record_timeline_point();
// Keeps the dump's own point for later dumps.
void keep_timeline_point(const Snapshot& dump);
// The recorded points, and the snapshot itself as the last.
void add_timeline(Snapshot& snapshot);

// Safe anywhere.
void forget_history_after_fork();

}  // namespace memstat::dump
