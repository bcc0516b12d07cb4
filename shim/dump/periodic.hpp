#pragma once

#include <cstdint>

namespace memstat::dump {

// Does the reporter's work that is due, and gives the time until more is. Only inside run_exclusively.
std::int64_t run_periodic_work();

}  // namespace memstat::dump
