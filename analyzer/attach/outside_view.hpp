#pragma once

#include "analyzer/live/proc_folder.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// What /proc alone shows: the resident table by kind of mapping. It has no categories.
Snapshot view_from_outside(const ProcFolder& process);

}  // namespace memstat
