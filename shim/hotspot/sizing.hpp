// How large the JVM's flags let it grow, and how full Metaspace is. These allocate, so they are not for
// hooks.
#pragma once

#include <optional>

#include "report/snapshot.hpp"

namespace memstat::hotspot {

// Empty until HotSpot has made its heap.
std::optional<JvmSizing> read_sizing();

// NMT's Metadata and Class space lines, where libjvm's symbols tell them.
void add_metaspace_usage(Category& category);

}  // namespace memstat::hotspot
