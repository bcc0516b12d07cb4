#pragma once

#include <span>
#include <string>

#include "report/snapshot.hpp"

namespace memstat {

// A Flight Recorder file. The dumps are of one process, oldest first; there is at least one, and each has its
// `process`, for the time.
std::string export_jfr(std::span<const Snapshot> dumps);

}  // namespace memstat
