#pragma once

#include "report/snapshot.hpp"
#include "shim/track/threads.hpp"

namespace memstat::dump {

// NMT leaves out a JVM's first thread, which only waits in the launcher, and so do we.
bool is_counted(const track::ThreadRecord& thread);

// The Thread category's count and its stack line.
void add_stacks(Snapshot& snapshot);

}  // namespace memstat::dump
