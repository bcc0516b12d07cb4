#pragma once

#include <cstdint>
#include <span>

namespace memstat::os {

// Both are offsets from .eh_frame_hdr.
struct FrameIndexEntry {
  std::int32_t function;
  std::int32_t entry;
};

// The sorted table in .eh_frame_hdr. Empty where there is none, or it has an encoding that no linker writes.
std::span<const FrameIndexEntry> frame_index(const void* eh_frame_header);

}  // namespace memstat::os
