// What the scenarios need of x86-64.
#include "scenario.h"

// Jumps to the last `sites` of a million copies of "mov %ebp, %edi; call *%rbx".
__asm__(
    ".text\n"
    ".globl call_from_many_sites\n"
    "call_from_many_sites:\n"
    "push %rbx; push %rbp; push %rax\n"
    "mov %rdi, %rbx; mov %rsi, %rbp\n"
    "lea 1f(%rip), %rax; shl $2, %rdx; sub %rdx, %rax; jmp *%rax\n"
    ".fill 1000000, 4, 0xd3ffef89\n"
    "1: pop %rax; pop %rbp; pop %rbx\n"
    "ret\n");

// push %rbp; mov $1, %ebp; call *%rsi; pop %rbp; ret
const unsigned char kWildCaller[] = {0x55, 0xbd, 1, 0, 0, 0, 0xff, 0xd6, 0x5d, 0xc3};

int first_pthread_kill(pthread_t thread, int number);
__asm__(".symver first_pthread_kill, pthread_kill@GLIBC_2.2.5");

int old_pthread_kill(pthread_t thread, int number) {
  return first_pthread_kill(thread, number);
}

const LibunwindNames kLibunwind = {"libunwind-x86_64.so.8", "_Ux86_64_init_local", "_Ux86_64_step"};
