// The cgroup's part of a dump and of the timeline. Only inside run_exclusively.
#pragma once

#include "report/snapshot.hpp"
#include "shim/proc/cgroup.hpp"

namespace memstat::dump {

// It is looked up again every few seconds, since a process can be moved and a limit changed.
os::MemoryCgroup& current_cgroup();

void add_cgroup(Snapshot& snapshot);
void add_cgroup(TimelinePoint& point);
// The same from figures that have been read already.
void add_cgroup(TimelinePoint& point, const Cgroup& cgroup);

// Safe anywhere.
void forget_cgroup_after_fork();

}  // namespace memstat::dump
