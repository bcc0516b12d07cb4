// What the shim needs of a processor. Each has a header and a source file beside this one.
#pragma once

#include <sys/auxv.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace memstat::os {

// How glibc's control block for a thread is known: two of its words point to a third.
struct ControlBlockMarks {
  std::array<std::size_t, 2> words;
  std::size_t target_word;
  std::size_t alignment_bytes;
  // How far below the end of the thread's stack it can start.
  std::size_t depth_bytes;
};

}  // namespace memstat::os

#if defined(__x86_64__)
#include "shim/arch/x86_64.hpp"
#elif defined(__aarch64__)
#include "shim/arch/aarch64.hpp"
#else
#error "memstat does not support this processor"
#endif

namespace memstat::os {

using Address = std::uintptr_t;

struct Span {
  Address start = 0;
  Address end = 0;
};

inline std::size_t page_bytes() {
  return kSmallestPageBytes == kLargestPageBytes ? kSmallestPageBytes : getauxval(AT_PAGESZ);
}

// Enough of a frame to unwind it.
struct Cursor {
  Address sp;
  Address bp;
  Address pc;
};

// The caller of a hook, as it stood at the call.
struct Caller {
  // Only MEMSTAT_REGISTER_SAVING_ENTRY fills them in.
  std::array<Address, kSavedRegisters> registers;
  Cursor cursor;
};

// Runs function(argument) on the stack that ends at `top`.
void call_on_stack(void* argument, void (*function)(void*), void* top) asm("memstat_call_on_stack");

// Calls a function with every other register cleared, and notes in `*exit` how abandon_call can leave it.
void call_abandonably(Address a, Address b, Address c, Address d, Address function,
                      Address* exit) asm("memstat_call_abandonably");
// Returns from call_abandonably at once. The frames in between must hold nothing that needs releasing.
[[noreturn]] void abandon_call(Address exit) asm("memstat_abandon_call");
// True where the called function reached the hook by a jump, leaving no frame of its own.
bool is_abandonable_call_site(Address return_address);

struct CallInstruction {
  // Through a slot at a fixed address, which is how code without a PLT calls into another library.
  bool through_slot = false;
  // 0 unless the call is direct.
  Address target = 0;
};

// The call that would return to this address.
CallInstruction call_before(Address return_address);

}  // namespace memstat::os
