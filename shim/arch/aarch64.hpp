// All that is particular to 64-bit Arm. Only cpu.hpp includes it.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>

namespace memstat::os {

inline constexpr std::size_t kSmallestPageBytes = 4096;
inline constexpr std::size_t kLargestPageBytes = 65536;
inline constexpr int kAddressBits = 48;

// DWARF's numbers.
inline constexpr unsigned kDwarfFramePointer = 29;
inline constexpr unsigned kDwarfStackPointer = 31;
inline constexpr unsigned kDwarfReturnAddress = 30;
inline constexpr unsigned kDwarfProgramCounter = 32;

// A frame record can be anywhere in its frame, so it does not tell where the caller's stack pointer was.
inline constexpr bool kFramePointerGivesStackPointer = false;

// x19 to x28, x1 and x2.
inline constexpr std::size_t kSavedRegisters = 12;

// The relocations that put a function's address into a slot: for a call, and for other uses.
inline constexpr unsigned kCallRelocation = R_AARCH64_JUMP_SLOT;
inline constexpr unsigned kAddressRelocations[] = {R_AARCH64_GLOB_DAT, R_AARCH64_ABS64};

// The oldest symbol version that glibc has here.
#define MEMSTAT_FIRST_GLIBC "GLIBC_2.17"

// A thread's control block has the head of an empty list of robust mutexes. Its TLS lies above it.
inline constexpr ControlBlockMarks kControlBlockMarks{
    .words = {27, 28}, .target_word = 28, .alignment_bytes = 16, .depth_bytes = 8192};

inline constexpr char kLibunwindName[] = "libunwind-aarch64.so.8";

// A saved return address can have a signature in its upper bits.
constexpr std::uintptr_t without_signature(std::uintptr_t address) {
  return address & ((std::uintptr_t{1} << kAddressBits) - 1);
}

// A macro, since the builtins must be expanded in the exported function itself.
#define MEMSTAT_CALLER()                                                        \
  ::memstat::os::Caller {                                                       \
    {}, {                                                                       \
      reinterpret_cast<::memstat::os::Address>(__builtin_dwarf_cfa()),          \
          *static_cast<::memstat::os::Address*>(__builtin_frame_address(0)),    \
          reinterpret_cast<::memstat::os::Address>(__builtin_return_address(0)) \
    }                                                                           \
  }

// Exports `name` as a stub that builds a Caller before compiled code can change a register, and then calls
// target(first argument, second argument, const Caller&). The Caller ends in a frame record. "hint 34" is the
// landing pad "bti c", for assemblers and processors that do not know it.
// clang-format off
#define MEMSTAT_REGISTER_SAVING_ENTRY(name, target) \
  asm(".pushsection .text\n.p2align 5\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" \
      ".cfi_startproc\n" \
      "hint 34\n" \
      "mov x9, sp\n" \
      "stp x19, x20, [sp, -128]!\n" \
      ".cfi_def_cfa_offset 128\n" \
      "stp x21, x22, [sp, 16]\n" \
      "stp x23, x24, [sp, 32]\n" \
      "stp x25, x26, [sp, 48]\n" \
      "stp x27, x28, [sp, 64]\n" \
      "stp x1, x2, [sp, 80]\n" \
      "str x9, [sp, 96]\n" \
      "stp x29, x30, [sp, 104]\n" \
      ".cfi_offset 29, -24\n.cfi_offset 30, -16\n" \
      "add x29, sp, 104\n" \
      "mov x2, sp\n" \
      "bl " #target "\n" \
      "ldp x29, x30, [sp, 104]\n" \
      "add sp, sp, 128\n" \
      ".cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n" \
      "ret\n" \
      ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection\n")

// Exports `name` as a stub that calls chooser(first argument, second argument), and jumps to the function that
// it gives. That function then sees the host's return address, not ours. Only a jump through x16 or x17 may
// reach a function's landing pad.
#define MEMSTAT_JUMPING_ENTRY(name, chooser) \
  asm(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ", %function\n" #name ":\n" \
      ".cfi_startproc\n" \
      "hint 34\n" \
      "stp x29, x30, [sp, -32]!\n" \
      ".cfi_def_cfa_offset 32\n.cfi_offset 29, -32\n.cfi_offset 30, -24\n" \
      "mov x29, sp\n" \
      "stp x0, x1, [sp, 16]\n" \
      "bl " #chooser "\n" \
      "mov x16, x0\n" \
      "ldp x0, x1, [sp, 16]\n" \
      "ldp x29, x30, [sp], 32\n" \
      ".cfi_def_cfa_offset 0\n.cfi_restore 29\n.cfi_restore 30\n" \
      "br x16\n" \
      ".cfi_endproc\n.size " #name ", . - " #name "\n.popsection\n")
// clang-format on

// Gives -errno on failure. Unlike libc's wrappers it is no cancellation point, leaves errno alone, and cannot
// lead back into a hook.
inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

}  // namespace memstat::os
