// What the reporter does unasked: timeline points, and dumps at an interval or a threshold.
#pragma once

#include <cstdint>

namespace memstat::dump {

// Whether the settings ask for files that only the reporter would write, in this process or once it is a
// daemon.
bool needs_reporter();

// Does the reporter's work that is due, and gives the time until more is. Only inside run_exclusively.
std::int64_t run_periodic_work();

void forget_periodic_work_after_fork();

}  // namespace memstat::dump
