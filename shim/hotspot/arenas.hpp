// Who holds HotSpot's arena chunks. They pass between arenas through pools without reaching malloc again, so
// the allocating call says nothing; the arenas themselves are looked for in the live blocks.
#pragma once

#include <map>
#include <optional>

#include "report/usage.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::hotspot {

// The payload bytes and the number of arenas, by tag. What is left of the chunks is pooled, or headers.
using ArenasByTag = std::map<track::TagCode, Blocks>;

// Stops no thread, and reads the JVM's memory only through the kernel. Empty where the pools' layout is not
// known, or the kernel refuses. Its user serialises the calls.
std::optional<ArenasByTag> measure_arenas();

}  // namespace memstat::hotspot
