// How to get from a frame to its caller: a row of the unwind tables, boiled down so that it can be cached.
#pragma once

#include <cstdint>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

// All zero is the end of the stack.
struct UnwindRule {
  // What the caller's stack pointer, the CFA, is computed from.
  enum class Base : std::uint32_t { end_of_stack, sp, bp, loaded_from_bp };
  // Where the caller's frame pointer is.
  enum class SavedBp : std::uint32_t { unchanged, at_cfa, at_bp };

  static constexpr int kCfaOffsetBits = 28;

  Base base : 2;
  SavedBp saved_bp : 2;
  std::int32_t cfa_offset : kCfaOffsetBits;
  std::int16_t bp_offset;
  // Where the return address is, from the CFA.
  std::int16_t pc_offset;

  // The end of the stack, where an offset does not fit.
  static constexpr UnwindRule of(Base base, std::int64_t cfa_offset, SavedBp saved_bp, std::int64_t bp_offset,
                                 std::int64_t pc_offset) {
    const UnwindRule rule{base, saved_bp, static_cast<std::int32_t>(cfa_offset),
                          static_cast<std::int16_t>(bp_offset), static_cast<std::int16_t>(pc_offset)};
    const bool fits =
        rule.cfa_offset == cfa_offset && rule.bp_offset == bp_offset && rule.pc_offset == pc_offset;
    return fits ? rule : UnwindRule{};
  }

  bool operator==(const UnwindRule&) const = default;
};

inline constexpr UnwindRule kFramePointerRule =
    UnwindRule::of(UnwindRule::Base::bp, 16, UnwindRule::SavedBp::at_cfa, -16, -8);

// Moves to the caller, reading nothing outside [cursor.sp, stack_end). False where the walk ends.
inline bool unwind(Cursor& cursor, UnwindRule rule, Address stack_end) {
  const auto load = [&](Address address, Address& value) {
    if (address < cursor.sp || address > stack_end - sizeof value) return false;
    value = *reinterpret_cast<const Address*>(address);
    return true;
  };
  if (rule.base == UnwindRule::Base::end_of_stack) return false;
  // Where a step by the frame pointer gives only a lower bound of the stack pointer, that is made odd. The
  // next frame is then found from its own frame record.
  const bool gives_bound = !kFramePointerGivesStackPointer && rule == kFramePointerRule;
  if (!kFramePointerGivesStackPointer && cursor.sp % 2 != 0 && rule.base == UnwindRule::Base::sp) {
    if (rule.saved_bp != UnwindRule::SavedBp::at_cfa) return false;
    rule.base = UnwindRule::Base::bp;
    rule.cfa_offset = -rule.bp_offset;
  }
  Cursor caller = cursor;
  caller.sp = (rule.base == UnwindRule::Base::sp ? cursor.sp : cursor.bp) + rule.cfa_offset;
  if (rule.base == UnwindRule::Base::loaded_from_bp && !load(caller.sp, caller.sp)) return false;
  if (!load(caller.sp + rule.pc_offset, caller.pc) || caller.pc < kSmallestPageBytes) return false;
  if (rule.saved_bp != UnwindRule::SavedBp::unchanged) {
    const Address from = rule.saved_bp == UnwindRule::SavedBp::at_cfa ? caller.sp : cursor.bp;
    if (!load(from + rule.bp_offset, caller.bp)) return false;
  }
  cursor = {caller.sp - (gives_bound ? 1 : 0), caller.bp, without_signature(caller.pc)};
  return true;
}

}  // namespace memstat::os
