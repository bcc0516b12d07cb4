// All that is particular to x86-64. Only cpu.hpp includes it.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>

namespace memstat::os {

inline constexpr std::size_t kSmallestPageBytes = 4096;
inline constexpr std::size_t kLargestPageBytes = 4096;
inline constexpr int kAddressBits = 47;

// DWARF's numbers.
inline constexpr unsigned kDwarfFramePointer = 6;
inline constexpr unsigned kDwarfStackPointer = 7;
inline constexpr unsigned kDwarfReturnAddress = 16;
inline constexpr unsigned kDwarfProgramCounter = 16;

inline constexpr bool kFramePointerGivesStackPointer = true;

// rbx, r12 to r15, rsi and rdx.
inline constexpr std::size_t kSavedRegisters = 7;

// The relocations that put a function's address into a slot: for a call, and for other uses.
inline constexpr unsigned kCallRelocation = R_X86_64_JUMP_SLOT;
inline constexpr unsigned kAddressRelocations[] = {R_X86_64_GLOB_DAT, R_X86_64_64};

// The oldest symbol version that glibc has here.
#define MEMSTAT_FIRST_GLIBC "GLIBC_2.2.5"

// A thread's control block points to itself.
inline constexpr ControlBlockMarks kControlBlockMarks{
    .words = {0, 2}, .target_word = 0, .alignment_bytes = 64, .depth_bytes = 4096};

inline constexpr char kLibunwindName[] = "libunwind-x86_64.so.8";

constexpr std::uintptr_t without_signature(std::uintptr_t address) {
  return address;
}

// A macro, since the builtins must be expanded in the exported function itself.
#define MEMSTAT_CALLER()                                                         \
  ::memstat::os::Caller {                                                        \
    {}, {                                                                        \
      reinterpret_cast<::memstat::os::Address>(__builtin_frame_address(0)) + 16, \
          *static_cast<::memstat::os::Address*>(__builtin_frame_address(0)),     \
          reinterpret_cast<::memstat::os::Address>(__builtin_return_address(0))  \
    }                                                                            \
  }

// Exports `name` as a stub that builds a Caller before compiled code can change a register, and then calls
// target(first argument, second argument, const Caller&).
// clang-format off
#define MEMSTAT_REGISTER_SAVING_ENTRY(name, target) \
  asm(".pushsection .text\n.p2align 5\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" \
      ".cfi_startproc\n" \
      "endbr64\n" \
      "lea 8(%rsp), %rax\n" \
      "sub $72, %rsp\n" \
      ".cfi_def_cfa_offset 80\n" \
      "mov %rbx, 0(%rsp)\n" \
      "mov %r12, 8(%rsp)\n" \
      "mov %r13, 16(%rsp)\n" \
      "mov %r14, 24(%rsp)\n" \
      "mov %r15, 32(%rsp)\n" \
      "mov %rsi, 40(%rsp)\n" \
      "mov %rdx, 48(%rsp)\n" \
      "mov %rax, 56(%rsp)\n" \
      "mov %rbp, 64(%rsp)\n" \
      "mov %rsp, %rdx\n" \
      "call " #target "\n" \
      "add $72, %rsp\n" \
      ".cfi_def_cfa_offset 8\n" \
      "ret\n" \
      ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection\n")

// Exports `name` as a stub that calls chooser(first argument, second argument), and jumps to the function that
// it gives. That function then sees the host's return address, not ours.
#define MEMSTAT_JUMPING_ENTRY(name, chooser) \
  asm(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" \
      ".cfi_startproc\n" \
      "endbr64\n" \
      "sub $24, %rsp\n" \
      ".cfi_def_cfa_offset 32\n" \
      "mov %rdi, 0(%rsp)\n" \
      "mov %rsi, 8(%rsp)\n" \
      "call " #chooser "\n" \
      "mov 0(%rsp), %rdi\n" \
      "mov 8(%rsp), %rsi\n" \
      "add $24, %rsp\n" \
      ".cfi_def_cfa_offset 8\n" \
      "jmp *%rax\n" \
      ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection\n")
// clang-format on

// Gives -errno on failure. Unlike libc's wrappers it is no cancellation point, leaves errno alone, and cannot
// lead back into a hook.
inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace memstat::os
