// How to get from a frame to its caller: a row of the unwind tables, boiled down so that it can be cached.
#pragma once

#include <cstdint>
#include <optional>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

struct UnwindRule {
  // What the caller's stack pointer, the CFA, is computed from.
  enum class Base : std::uint8_t { end_of_stack, sp, bp, loaded_from_bp };
  // Where the caller's frame pointer is.
  enum class SavedBp : std::uint8_t { unchanged, at_cfa, at_bp };

  std::int32_t cfa_offset = 0;
  std::int16_t bp_offset = 0;
  Base base = Base::end_of_stack;
  SavedBp saved_bp = SavedBp::unchanged;

  bool operator==(const UnwindRule&) const = default;
};

inline constexpr UnwindRule kFramePointerRule{16, -16, UnwindRule::Base::bp, UnwindRule::SavedBp::at_cfa};

// Moves to the caller, reading nothing outside [cursor.sp, stack_end). False where the walk ends.
inline bool unwind(Cursor& cursor, UnwindRule rule, Address stack_end) {
  const auto load = [&](Address address, Address& value) {
    if (address < cursor.sp || address > stack_end - sizeof value) return false;
    value = *reinterpret_cast<const Address*>(address);
    return true;
  };
  if (rule.base == UnwindRule::Base::end_of_stack) return false;
  Cursor caller = cursor;
  caller.sp = (rule.base == UnwindRule::Base::sp ? cursor.sp : cursor.bp) + rule.cfa_offset;
  if (rule.base == UnwindRule::Base::loaded_from_bp && !load(caller.sp, caller.sp)) return false;
  if (!load(caller.sp - sizeof(Address), caller.pc) || caller.pc < kPageBytes) return false;
  if (rule.saved_bp != UnwindRule::SavedBp::unchanged) {
    const Address from = rule.saved_bp == UnwindRule::SavedBp::at_cfa ? caller.sp : cursor.bp;
    if (!load(from + rule.bp_offset, caller.bp)) return false;
  }
  cursor = caller;
  return true;
}

// Reads the common rules straight from .eh_frame. Empty where the entry needs more, such as a DWARF
// expression.
std::optional<UnwindRule> read_common_rule(Address return_address, const void* eh_frame_header);

// Loads libunwind, privately. Not from a hook, and before the host has threads. False where it is not
// installed, or the host has it loaded.
bool load_libunwind();
// libunwind's answer, or the end of the stack where it is not loaded. Its user serialises the calls.
UnwindRule ask_libunwind(Address return_address, const void* eh_frame_header);

}  // namespace memstat::os
