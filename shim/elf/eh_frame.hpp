#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "shim/arch/unwind_rule.hpp"

namespace memstat::os {

// .eh_frame_hdr, and the memory around it that may be read.
struct UnwindTables {
  Address header = 0;
  Span bounds;
};

// Both are offsets from .eh_frame_hdr.
struct FrameIndexEntry {
  std::int32_t function;
  std::int32_t entry;
};

// The sorted table in .eh_frame_hdr. Empty where there is none, or it has an encoding that no linker writes.
std::span<const FrameIndexEntry> frame_index(const UnwindTables& tables);

// Reads the common rules straight from .eh_frame. Empty where the entry needs more, such as a DWARF
// expression.
std::optional<UnwindRule> read_common_rule(Address return_address, const UnwindTables& tables);

// Loads libunwind, privately. Not from a hook, and before the host has threads. False where it is not
// installed, or the host has it loaded.
bool load_libunwind();
// libunwind's answer, or the end of the stack where it is not loaded. Its user serialises the calls.
UnwindRule ask_libunwind(Address return_address, const UnwindTables& tables);

}  // namespace memstat::os
