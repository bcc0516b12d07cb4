#pragma once

#include <string>
#include <string_view>

#include "report/snapshot.hpp"

namespace memstat {

// Fills in %p (pid), %n (dump number), %t (UTC time, as 20260131T235907Z), %h (host) and %% (a percent sign).
// Anything else stays as it is.
std::string expand_path(std::string_view pattern, const ProcessInfo& process);

}  // namespace memstat
