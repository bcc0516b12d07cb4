#pragma once

#include <string_view>

#include "report/category_names.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot::heap {

// Whether HotSpot allocated a block for Java or native code, which must free it. `function` is mangled.
inline bool is_lent(std::string_view category, std::string_view function) {
  // JDK 8 has no Other, and JDK 25's Unsafe leaves no frame.
  return category == category::kOther || os::contains(function, "Unsafe_") ||
         os::starts_with_any(function, {"jni_GetString", "_ZN8JvmtiEnv", "jvmti_Allocate"}) ||
         (function.starts_with("jni_Get") && os::contains(function, "ArrayElements"));
}

}  // namespace memstat::hotspot::heap
