// The dumps that an earlier process left under this one's names, as a container does that was killed and
// restarted.
#pragma once

#include <functional>
#include <string>

#include "report/snapshot.hpp"

namespace memstat::dump {

// Call it before a process's first dump. It gives the number after which this process is to count, and
// renames an earlier dump whose name has no number. `prefix_of` gives a dump's path by its number.
//
// A run is kept if it had the same pid, or if it ended on a dump at an interval or a threshold. Any other is
// overwritten, so that a script which runs a program twice finds the new dump under the old name.
Count keep_earlier_runs(const ProcessInfo& process, const std::function<std::string(Count)>& prefix_of);

}  // namespace memstat::dump
