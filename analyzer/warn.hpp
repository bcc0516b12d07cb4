#pragma once

#include <cstdio>
#include <string_view>

#include "report/printable.hpp"

namespace memstat {

inline void warn(std::string_view message) {
  std::fprintf(stderr, "memstat: warning: %s\n", printable(message).c_str());
}

}  // namespace memstat
