#include "shim/arch/cpu.hpp"

// Both calls clear x29 and hide the return address, so that a walk of either kind ends there. A call that is
// abandoned has not restored d8 to d15 either.
asm(R"(
.pushsection .text
.p2align 2
.globl memstat_call_on_stack, memstat_call_abandonably, memstat_abandon_call, memstat_abandonable_return
.hidden memstat_call_on_stack, memstat_call_abandonably, memstat_abandon_call, memstat_abandonable_return

memstat_call_on_stack:
  .cfi_startproc
  .cfi_undefined x30
  hint 34
  stp x29, x30, [sp, -32]!
  str x19, [sp, 16]
  mov x19, sp
  mov sp, x2
  mov x29, 0
  blr x1
  mov sp, x19
  ldr x19, [sp, 16]
  ldp x29, x30, [sp], 32
  ret
  .cfi_endproc

memstat_call_abandonably:
  .cfi_startproc
  .cfi_undefined x30
  hint 34
  stp x29, x30, [sp, -160]!
  stp x19, x20, [sp, 16]
  stp x21, x22, [sp, 32]
  stp x23, x24, [sp, 48]
  stp x25, x26, [sp, 64]
  stp x27, x28, [sp, 80]
  stp d8, d9, [sp, 96]
  stp d10, d11, [sp, 112]
  stp d12, d13, [sp, 128]
  stp d14, d15, [sp, 144]
  mov x9, sp
  str x9, [x5]
  .irp number, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29
  mov x\number, 0
  .endr
  blr x4
memstat_abandonable_return:
  ldp x19, x20, [sp, 16]
  ldp x21, x22, [sp, 32]
  ldp x23, x24, [sp, 48]
  ldp x25, x26, [sp, 64]
  ldp x27, x28, [sp, 80]
  ldp d8, d9, [sp, 96]
  ldp d10, d11, [sp, 112]
  ldp d12, d13, [sp, 128]
  ldp d14, d15, [sp, 144]
  ldp x29, x30, [sp], 160
  ret
memstat_abandon_call:
  hint 34
  mov sp, x0
  b memstat_abandonable_return
  .cfi_endproc
.popsection
)");

extern "C" [[gnu::visibility("hidden")]] const char memstat_abandonable_return[];

namespace memstat::os {

bool is_abandonable_call_site(Address return_address) {
  return return_address == reinterpret_cast<Address>(memstat_abandonable_return);
}

CallInstruction call_before(Address return_address) {
  constexpr std::uint32_t kBranchWithLink = 0b100101;
  const Address call = return_address - sizeof(std::uint32_t);
  const std::uint32_t instruction = *reinterpret_cast<const std::uint32_t*>(call);
  if (instruction >> 26 != kBranchWithLink) return {};
  // The low 26 bits are a signed count of instructions.
  return {.target = call + (static_cast<std::int32_t>(instruction << 6) >> 4)};
}

}  // namespace memstat::os
