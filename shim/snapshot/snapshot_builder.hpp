// Turns the tracker's state into a Snapshot. Only inside run_exclusively.
#pragma once

#include <string_view>

#include "report/snapshot.hpp"
#include "shim/track/counters.hpp"

namespace memstat::dump {

// Only the process, the categories and the totals, which is much cheaper than a whole dump.
Snapshot build_summary(const track::Readings& readings);

// That, the resident size and the cgroup: what `top` and the metrics file ask for again and again.
Snapshot build_gauges();

// The resident table walks the allocator's heaps, so a caller that has one asks only for the size.
enum class ResidentTable : bool { size_only, whole };
Snapshot build_snapshot(Trigger trigger, ResidentTable table = ResidentTable::whole);

}  // namespace memstat::dump
