#pragma once

#include <vector>

#include "report/snapshot.hpp"
#include "shim/proc/address_space.hpp"
#include "shim/track/threads.hpp"

namespace memstat::dump {

struct Stack {
  os::Address start = 0;
  Bytes reserved_bytes = 0;
  Bytes resident_bytes = 0;
  Bytes guard_bytes = 0;
  track::PoolId pool = 0;
};

// By address. NMT leaves out a JVM's first thread, which only waits in the launcher, and so do we.
std::vector<Stack> measure_stacks(os::ResidentPages& pages);

// The Thread category's count and its stack line.
void add_stacks(Snapshot& snapshot, const std::vector<Stack>& stacks);

}  // namespace memstat::dump
