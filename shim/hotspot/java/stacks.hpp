// The Java stacks seen so far, as text that outlives their classes. Records are never removed, and their
// number is bounded. Any thread may call these, from a hook too.
#pragma once

#include <cstdint>
#include <span>

namespace memstat::hotspot::java {

// 0: none.
using StackId = std::uint32_t;

// The calling thread's stack. `thread` is its java_thread(). Not inside an OwnScope.
StackId current_stack(void* thread);

// Innermost first.
std::span<const char* const> frames_of(StackId stack);

// Whether some stack has found no room.
bool has_dropped_stacks();

}  // namespace memstat::hotspot::java
