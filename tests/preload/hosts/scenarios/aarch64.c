// What the scenarios need of 64-bit Arm.
#include "scenario.h"

// Jumps to the last `sites` of a million copies of two instructions.
__asm__(
    ".text\n"
    ".globl call_from_many_sites\n"
    "call_from_many_sites:\n"
    "stp x29, x30, [sp, -32]!; stp x19, x20, [sp, 16]\n"
    "mov x19, x0; mov x20, x1\n"
    "adrp x9, 1f; add x9, x9, :lo12:1f; sub x9, x9, x2, lsl 3; ret x9\n"
    ".rept 1000000; mov x0, x20; blr x19; .endr\n"
    "1: ldp x19, x20, [sp, 16]; ldp x29, x30, [sp], 32\n"
    "ret\n");

__asm__(
    ".pushsection .rodata\n"
    ".balign 4\n"
    ".globl kWildCaller\n"
    "kWildCaller: stp x29, x30, [sp, -16]!; mov x29, 1; blr x1; ldp x29, x30, [sp], 16; ret\n"
    ".popsection\n");

int first_pthread_kill(pthread_t thread, int number);
__asm__(".symver first_pthread_kill, pthread_kill@GLIBC_2.17");

int old_pthread_kill(pthread_t thread, int number) {
  return first_pthread_kill(thread, number);
}

const LibunwindNames kLibunwind = {"libunwind-aarch64.so.8", "_Uaarch64_init_local", "_Uaarch64_step"};
