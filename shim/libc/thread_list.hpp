#pragma once

#include <sys/types.h>

#include <vector>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

struct ThreadStack {
  pid_t id;
  // Without the C library's guard page.
  Span stack;
};

// The running threads whose stacks the C library made, from its own list. The caller must be one of them.
// Empty where the layout is not known. It allocates, so it is not for hooks.
std::vector<ThreadStack> list_thread_stacks();

}  // namespace memstat::os
