// What a dump and the timeline say of memory outside the process. Only inside run_exclusively.
#pragma once

#include "report/snapshot.hpp"
#include "shim/proc/cgroup.hpp"

namespace memstat::dump {

// It is looked up again every few seconds, since a process can be moved and a limit changed.
os::MemoryCgroup& current_cgroup();

// Call it right after the resident size was measured, which it is to match.
void add_cgroup(Snapshot& snapshot);
// What fills the cgroup's parts: other processes, tmpfs mounts and deleted files. It takes longer.
void add_outsiders(Snapshot& snapshot);

void add_cgroup(TimelinePoint& point);
// The same from figures that have been read already.
void add_cgroup(TimelinePoint& point, const Cgroup& cgroup);

// Safe anywhere.
void forget_cgroup_after_fork();

}  // namespace memstat::dump
