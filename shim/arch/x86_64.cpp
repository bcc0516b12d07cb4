#include "shim/arch/cpu.hpp"

#include <cstring>

// Both calls clear rbp and hide the return address, so that a walk of either kind ends there.
asm(R"(
.pushsection .text
.globl memstat_call_on_stack, memstat_call_abandonably, memstat_abandon_call, memstat_abandonable_return
.hidden memstat_call_on_stack, memstat_call_abandonably, memstat_abandon_call, memstat_abandonable_return

memstat_call_on_stack:
  .cfi_startproc
  .cfi_undefined rip
  push %rbp
  push %rbx
  mov %rsp, %rbx
  mov %rdx, %rsp
  xor %ebp, %ebp
  call *%rsi
  mov %rbx, %rsp
  pop %rbx
  pop %rbp
  ret
  .cfi_endproc

memstat_call_abandonably:
  .cfi_startproc
  .cfi_undefined rip
  push %rbp
  push %rbx
  push %r12
  push %r13
  push %r14
  push %r15
  sub $8, %rsp
  mov %rsp, (%r9)
  xor %ebp, %ebp
  xor %ebx, %ebx
  xor %r12d, %r12d
  xor %r13d, %r13d
  xor %r14d, %r14d
  xor %r15d, %r15d
  call *%r8
memstat_abandonable_return:
  add $8, %rsp
  pop %r15
  pop %r14
  pop %r13
  pop %r12
  pop %rbx
  pop %rbp
  ret
memstat_abandon_call:
  mov %rdi, %rsp
  jmp memstat_abandonable_return
  .cfi_endproc
.popsection
)");

extern "C" [[gnu::visibility("hidden")]] const char memstat_abandonable_return[];

namespace memstat::os {

bool is_abandonable_call_site(Address return_address) {
  return return_address == reinterpret_cast<Address>(memstat_abandonable_return);
}

CallInstruction call_before(Address return_address) {
  const auto* code = reinterpret_cast<const unsigned char*>(return_address);
  if (code[-6] == 0xff && code[-5] == 0x15) return {.through_slot = true};
  if (code[-5] != 0xe8) return {};
  std::int32_t distance = 0;
  std::memcpy(&distance, code - sizeof distance, sizeof distance);
  return {.target = return_address + distance};
}

}  // namespace memstat::os
