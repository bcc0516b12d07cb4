#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "analyzer/export/stacks.hpp"

namespace memstat {

// A gzipped profile.proto with inuse_objects and inuse_space. A time of 0 is left out.
std::string export_pprof(std::span<const Stack> stacks, std::int64_t unix_ns);

}  // namespace memstat
