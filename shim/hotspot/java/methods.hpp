// A Java method's name and lines, read from HotSpot's own structures. JVMTI cannot be asked from inside the
// VM, and by the time of a dump the class may be gone. Nothing here calls malloc.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "shim/hotspot/method_names.hpp"

namespace memstat::hotspot::java {

// A jmethodID. Its class must stay loaded during each call, as it does while the method is on the stack.
using MethodId = os::Address;
using FrameText = os::FixedText<400>;

class MethodReader {
 public:
  // Empty where this JVM does not describe all the fields.
  static std::optional<MethodReader> create();

  // Reads through the kernel, so it is safe whatever a jmethodID is.
  std::optional<int> probe_code_bytes(MethodId id) const;
  // From JDK 20 on, HotSpot's variable-length integers have no zero byte.
  void expect_integers_without_zeros() { integer_bias_ = 1; }

  std::string_view name(MethodId id) const;
  // The source line of a bytecode; 0 where the class has none.
  int line(MethodId id, int bytecode_index) const;
  // As in a Java stack trace. Empty for the frames that one hides.
  FrameText describe(MethodId id, int bytecode_index) const;

 private:
  MethodNames names_{};
  // Offsets in a ConstMethod, which the bytecodes and then the line table follow.
  std::size_t flags_ = 0, code_bytes_ = 0, code_ = 0;
  std::size_t source_file_ = 0;
  bool source_file_is_in_pool_ = false;
  unsigned integer_bias_ = 0;
};

}  // namespace memstat::hotspot::java
