// The two reservations of HotSpot's that mmap calls alone do not explain: the CDS archive and ZGC's heap.
#pragma once

#include <cstdint>
#include <optional>

#include "shim/track/mappings.hpp"

namespace memstat::hotspot {

// Call it for each MAP_FIXED mapping, before that is recorded. `descriptor` is -1 for anonymous memory.
void observe_fixed_mapping(track::Mappings& mappings, os::Address start, int descriptor);

// ZGC's heap is a file that is mapped several times over.
struct HeapFile {
  track::SiteId site = 0;
  int descriptor = -1;
  std::int64_t allocated_bytes = 0;
  std::int64_t peak_bytes = 0;
};

std::optional<HeapFile> measure_heap_file();

}  // namespace memstat::hotspot
