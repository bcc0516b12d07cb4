#include "shim/hotspot/threads.hpp"

#include "shim/os/text.hpp"

namespace memstat::hotspot {

track::ThreadName interpret_thread_name(std::string_view name) {
  return {.text = name,
          // In "C2 CompilerThread0" and "G1 Conc#0", the first digit is a part of the name.
          .kept_letters = os::starts_with_any(name, {"C1 ", "C2 ", "G1 "}) ? 2U : 0U,
          // JDK 26 cuts the middle out of a long name, and frees direct buffers on an InnocuousThread.
          .is_cleaner =
              os::contains(name, "Cleaner") || name.ends_with("..leaner") ||
              os::starts_with_any(name, {"Finalizer", "Reference Handl", "Referen..andler", "Innocuo.."})};
}

bool note_stack_guard(os::Address start, os::Address end, bool accessible) {
  track::ThreadRecord* thread = track::this_thread.record;
  if (!track::this_thread.is_on_stack(start)) return false;
  if (thread != nullptr) thread->guard_bytes = accessible ? end - start : 0;
  return true;
}

}  // namespace memstat::hotspot
