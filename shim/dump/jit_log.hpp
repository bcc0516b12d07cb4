// What MEMSTAT_JIT=print writes. Only inside run_exclusively.
#pragma once

#include <cstdint>

#include "shim/os/system.hpp"

namespace memstat::dump {

// How long a finished compilation waits for its line. Its own thread cannot write, being inside a hook.
inline constexpr std::int64_t kJitLogPeriodNs = 50 * kMillisecondNs;

// A line for each compilation that has ended since the last call.
void print_finished_compilations();
// The largest compilations, the totals and the queues.
void print_compilation_table();

}  // namespace memstat::dump
