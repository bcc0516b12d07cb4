#pragma once

#include <vector>

#include "analyzer/export/jfr_chunk.hpp"

namespace memstat::jfr {

// HotSpot's events under its own names, less the fields that cannot be known from outside the JVM.
std::vector<Type> hotspot_types();

}  // namespace memstat::jfr
