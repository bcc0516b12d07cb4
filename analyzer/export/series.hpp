// The dumps of a command line, sorted into processes.
#pragma once

#include <string>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

// The dumps of one process, oldest first.
using DumpSeries = std::vector<Snapshot>;

// A dump that is given twice, as by its .txt and its .json, counts once. NMT's own reports name no process,
// so they make one series, in the order given.
std::vector<DumpSeries> load_series(const std::vector<std::string>& files);

// Refuses the dumps of a second process. One of the JVM's own diffs, if it comes first, gives two reports.
DumpSeries load_one_series(const std::vector<std::string>& files);

// The same, but for a container that was restarted, and so has the same host and pid. Its runs come oldest
// first.
std::vector<DumpSeries> load_runs(const std::vector<std::string>& files);

// Gives the dumps one start to count from. A report that holds no time gets that of its file.
DumpSeries load_timed_series(const std::vector<std::string>& files);

}  // namespace memstat
