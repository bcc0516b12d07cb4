// Shenandoah's regions in a dump, and the watch on their changes. Any thread may call these.
#pragma once

#include "report/snapshot.hpp"
#include "shim/hotspot/shenandoah/heap.hpp"

namespace memstat::hotspot::shenandoah {

// Records the changes since the last call. The first that finds the heap starts the watch. A hook may call
// it.
Availability poll_regions();

// Has the mutex hook poll as well, on the thread that asks for a pause, before it and after it. A collection
// set is chosen in one pause and given up in the next, which can be less than a period later.
void poll_around_pauses();

// For the mmap hook, with each fixed mapping. That is how the JVM commits and uncommits a region.
void observe_fixed_mapping(os::Address start, os::Address end, bool accessible);

// The present states, and the recorded changes. Where there are none, a note says why if they were `wanted`
// or the collector is Shenandoah. It allocates, so it is not for hooks.
void add_regions(Snapshot& snapshot, bool wanted);

}  // namespace memstat::hotspot::shenandoah
