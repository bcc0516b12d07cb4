// A dump's Java callers.
#pragma once

#include "report/snapshot.hpp"
#include "shim/hotspot/java/caller_table.hpp"
#include "shim/track/counters.hpp"

namespace memstat::hotspot::java {

// Under Lock::java_stacks. It allocates, so it is not for hooks.
void list_callers(const CallerTable& table, const track::Readings& readings, Snapshot& snapshot);

}  // namespace memstat::hotspot::java
