// HotSpot's generated code: what lies at an address, and which Java methods a compiled call stands for. Only
// for code that has a frame on the calling thread's stack, since other code can be freed meanwhile.
#pragma once

#include "shim/hotspot/java/methods.hpp"

namespace memstat::hotspot::java {

enum class CodeKind {
  unknown,
  interpreter,
  // The JVM calls Java through the first, and a foreign function through the second.
  call_stub,
  upcall_stub,
  compiled_method,
  native_wrapper,
  // Such as those through which compiled code calls the JVM or a foreign function.
  stub_with_frame,
  // The one that is returned to is the barrier, which fetches a virtual thread's next frames from the heap.
  stub_without_frame,
};

struct Code {
  CodeKind kind = CodeKind::unknown;
  os::Address blob = 0;
  int frame_words = 0;
};

Code code_at(const Layout& layout, os::Address pc);

// From an upcall stub's stack pointer to the anchor that it has saved.
int upcall_anchor_offset(const Layout& layout, os::Address blob);

// The methods at a return address in a compiled method, from the innermost that was inlined.
class Scopes {
 public:
  Scopes(const Layout& layout, os::Address blob, os::Address pc);
  std::optional<Place> next();

 private:
  const Layout& layout_;
  os::Address blob_;
  // Into the blob's scopes. 0: there is no more.
  unsigned offset_ = 0;
  // Where the address has no record, only the outermost method is known.
  bool is_unrecorded_ = false;
};

}  // namespace memstat::hotspot::java
