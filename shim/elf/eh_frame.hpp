#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "shim/arch/unwind_rule.hpp"

namespace memstat::os {

// Both are offsets from .eh_frame_hdr.
struct FrameIndexEntry {
  std::int32_t function;
  std::int32_t entry;
};

// The sorted table in .eh_frame_hdr. Empty where there is none, or it has an encoding that no linker writes.
std::span<const FrameIndexEntry> frame_index(const void* eh_frame_header);

// Reads the common rules straight from .eh_frame. Empty where the entry needs more, such as a DWARF
// expression.
std::optional<UnwindRule> read_common_rule(Address return_address, const void* eh_frame_header);

// Loads libunwind, privately. Not from a hook, and before the host has threads. False where it is not
// installed, or the host has it loaded.
bool load_libunwind();
// libunwind's answer, or the end of the stack where it is not loaded. Its user serialises the calls.
UnwindRule ask_libunwind(Address return_address, const void* eh_frame_header);

}  // namespace memstat::os
