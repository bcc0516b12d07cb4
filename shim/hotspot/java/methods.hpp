// A place in a Java method, as a stack trace gives it. Its class must stay loaded during each call, as it
// does while the method is on the stack. Nothing here calls malloc.
#pragma once

#include "shim/hotspot/java/layout.hpp"

namespace memstat::hotspot::java {

using FrameText = os::FixedText<400>;

struct Place {
  static constexpr int kUnknownIndex = -2;

  os::Address method = 0;
  // -1 is the method's entry.
  int bytecode_index = kUnknownIndex;
};

bool is_native(const Layout& layout, os::Address method);
// 0 for a method that is not native.
os::Address native_function_of(const Layout& layout, os::Address method);
// Where an interpreted frame stands, by the two words that it keeps.
Place interpreted_place(const Layout& layout, os::Address method, os::Address bytecode);
// 0 where the class has no lines.
unsigned line_of(const Layout& layout, Place place);
// The classes behind lambdas and method handles, which a stack trace leaves out.
bool is_hidden(std::string_view class_name);
FrameText describe(const Layout& layout, Place place);

}  // namespace memstat::hotspot::java
