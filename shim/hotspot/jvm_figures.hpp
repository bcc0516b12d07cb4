// What a dump says about the JVM beyond the tracker's counters. It allocates, so it is not for hooks.
#pragma once

#include <string_view>

#include "report/snapshot.hpp"
#include "shim/track/counters.hpp"

namespace memstat::hotspot {

// The reference is good until the next call.
Category& find_or_add_category(Snapshot& snapshot, std::string_view name);

// Arenas, class counts, Metaspace, ZGC's heap and NMT's own overhead, or a note on why the report is coarse.
void add_jvm_figures(Snapshot& snapshot, const track::Readings& readings);

}  // namespace memstat::hotspot
