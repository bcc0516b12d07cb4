#pragma once

#include "report/snapshot.hpp"

namespace memstat::hotspot::classes {

// Class loaders by type, and the largest groups of classes, or a note on why not. It stops no thread.
// It allocates, so it is not for hooks.
void add_census(Snapshot& snapshot);

}  // namespace memstat::hotspot::classes
