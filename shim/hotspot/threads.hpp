// What is particular to HotSpot's threads. A hook may call these.
#pragma once

#include <string_view>

#include "shim/track/threads.hpp"

namespace memstat::hotspot {

track::ThreadName interpret_thread_name(std::string_view name);

// HotSpot commits a guard zone in a thread's stack, which is already counted, and gives that up at the
// thread's end. False for a fixed mapping that is no such thing.
bool note_stack_guard(os::Address start, os::Address end, bool accessible);

}  // namespace memstat::hotspot
