// A Java method's name and lines, read from HotSpot's own structures. JVMTI cannot be asked from inside the
// VM, and by the time of a dump the class may be gone. Nothing here calls malloc.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "shim/os/cpu.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot::java {

// A jmethodID. Its class must stay loaded during each call, as it does while the method is on the stack.
using MethodId = os::Address;
using FrameText = os::FixedText<400>;

class MethodReader {
 public:
  // Empty where this JVM does not describe all the fields.
  static std::optional<MethodReader> create();

  // Reads through the kernel, so it is safe whatever a jmethodID is.
  std::optional<int> probe_code_bytes(MethodId method) const;
  // From JDK 20 on, HotSpot's variable-length integers have no zero byte.
  void expect_integers_without_zeros() { integer_bias_ = 1; }

  std::string_view name(MethodId method) const;
  // The source line of a bytecode; 0 where the class has none.
  int line(MethodId method, int bytecode_index) const;
  // As in a Java stack trace. Empty for the frames that one hides.
  FrameText describe(MethodId method, int bytecode_index) const;

 private:
  os::Address code_of(MethodId method) const;
  std::string_view symbol(os::Address address) const;
  std::string_view pool_symbol(os::Address pool, os::Address index_address) const;

  std::size_t method_code_ = 0;
  std::size_t code_pool_ = 0;
  std::size_t code_flags_ = 0;
  std::size_t code_bytes_ = 0;
  std::size_t code_name_ = 0;
  std::size_t code_header_bytes_ = 0;
  std::size_t pool_class_ = 0;
  std::size_t pool_header_bytes_ = 0;
  std::size_t class_name_ = 0;
  std::size_t symbol_length_ = 0;
  std::size_t symbol_text_ = 0;
  std::size_t source_file_ = 0;
  bool source_file_is_in_pool_ = false;
  unsigned integer_bias_ = 0;
};

}  // namespace memstat::hotspot::java
