// What is watched between dumps: the timeline and the cgroup. Only inside run_exclusively.
#pragma once

#include "report/snapshot.hpp"
#include "shim/proc/cgroup.hpp"

namespace memstat::dump {

// It is looked up again every few seconds, since a process can be moved and a limit changed.
os::MemoryCgroup& current_cgroup();
void add_cgroup(Snapshot& snapshot);

void record_timeline_point();
// The recorded points, and the snapshot itself as the last.
void add_timeline(Snapshot& snapshot);

// Safe anywhere.
void forget_history_after_fork();

}  // namespace memstat::dump
