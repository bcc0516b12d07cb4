// What is known about each return address. Only under the classifier's lock; never calls malloc.
#pragma once

#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/track/ledger.hpp"
#include "shim/track/thread_state.hpp"

namespace memstat::classify {

using track::FrameRecord;

inline constinit os::SideStack classifier_stack(512 << 10);

// Runs `work` under the lock, on a stack of our own. False where there is no memory for that.
template <typename Work>
bool run_classifier(Work work) {
  const os::Guard guard(os::Lock::classifier);
  return classifier_stack.run(work);
}

// Null where memory has run out or the table is full.
FrameRecord* frame_at(os::Address return_address);

// Only for a frame that is on the stack. Reading the tables brings them into the host's RSS, so ask only when
// needed.
os::UnwindRule rule_of(FrameRecord& frame);

// The mangled name of the frame's function; empty where it has none. It outlives the library.
std::string_view function_of(FrameRecord& frame);

// Where a walk that starts at this stack pointer must stop reading.
inline os::Address stack_end_for(os::Address sp) {
  // On a coroutine's or a signal stack, only the unwind tables keep a walk in bounds.
  constexpr os::Address kForeignStackBytes = 256 << 10;
  return track::this_thread.is_on_stack(sp) ? track::this_thread.stack_end : sp + kForeignStackBytes;
}

}  // namespace memstat::classify
