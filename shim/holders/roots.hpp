// The native memory from which pointers count: all that can be written and is no block, heap or file.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "shim/holders/block_table.hpp"
#include "shim/os/deadline.hpp"

namespace memstat::holders {

inline constexpr char kJvmLibrary[] = "libjvm.so";
inline constexpr char kAnonymousMemory[] = "anonymous memory";

struct NativeRoot {
  Address start;
  // Not its end, which can be a block's start, and would pass for a pointer if this list were searched.
  std::size_t bytes;
  RootKind kind;
  std::string name;

  Address end() const { return start + bytes; }
};

struct NativeRoots {
  std::vector<NativeRoot> libraries;
  std::vector<NativeRoot> stacks;
  std::vector<NativeRoot> others;
  // What blocked threads passed to the kernel. It may be in no other place.
  std::vector<Address> arguments;
};

// Empty, with errno set, where /proc cannot be read. `live_stack` is as for add_holders.
std::optional<NativeRoots> find_native_roots(const BlockTable& table, Source& source, Address live_stack);

// A thread that waits for a processor can have a block's only pointer in a register for as long as a search
// takes. This returns once each such thread has run for a while or blocked, or after a second.
void let_threads_run(const os::Deadline& deadline);

}  // namespace memstat::holders
