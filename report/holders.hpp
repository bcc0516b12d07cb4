// Why native memory is still there: what points to it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "report/usage.hpp"

namespace memstat {

enum class BlockState {
  held,
  // Only a cleaner, a finalizer or a weak reference still leads to it.
  awaiting_gc,
  // Nothing points to it.
  lost,
};
constexpr auto names_of(BlockState) {
  return std::array{"held", "awaiting-gc", "lost"};
}

// What a path's first step is.
enum class RootKind {
  // The path is empty, or starts in the middle.
  unknown,
  static_field,
  // A field of the thread's object, or a local variable.
  thread,
  // The thread, and then the static field that names the ThreadLocal.
  thread_local_variable,
  jni_reference,
  // Another reference of the JVM's.
  jvm,
  // A cleaner or finalizer, whose object is the next step.
  cleaner,
  // A library's variables.
  library,
  // A native stack, or memory that nobody is known to own. The pointer may be a stale one.
  native_memory,
};
constexpr auto names_of(RootKind) {
  return std::array{"",    "static",  "thread",  "thread-local", "jni",
                    "jvm", "cleaner", "library", "native-memory"};
}

// Blocks and mappings of one category that one path leads to.
struct Holder {
  BlockState state = BlockState::held;
  std::string category;
  Bytes bytes = 0;
  Count count = 0;
  // The class or library that has the address. Empty for lost blocks, and for the sum of small rows.
  std::string holder;
  // From the root, as "Orders.exports", "java.util.HashMap.table". A collection is one step.
  std::vector<std::string> path;
  RootKind root = RootKind::unknown;
  // For each step that is a collection, how many of its entries lead on along the path. Else 0.
  std::vector<Count> entries;
  // The part of `bytes` that another holder points to as well, and that went to the nearer one.
  Bytes shared_bytes = 0;
  bool operator==(const Holder&) const = default;
};

// A pool that cuts buffers out of large blocks, by what its own objects say.
struct BufferPool {
  // Such as "Netty".
  std::string name;
  Bytes pooled_bytes = 0;
  // Cut out and not given back. Empty where the pool's objects do not tell.
  std::optional<Bytes> handed_out_bytes;
  // The buffers that are still reachable and not released, largest first. They have no category.
  std::vector<Holder> live_buffers;
  bool operator==(const BufferPool&) const = default;
};

// How the search for holders went.
struct HolderSearch {
  Nanoseconds duration_ns = 0;
  // The part of it in which Java threads stood still.
  Nanoseconds pause_ns = 0;
  Count java_objects = 0;
  // Not all was searched, and so nothing is called lost. A note says why.
  bool partial = false;
  // Blocks that a partial search did not reach. They are in no row.
  Bytes undecided_bytes = 0;
  bool operator==(const HolderSearch&) const = default;
};

// The field, thread or library that a path starts at, as "Orders.exports". Empty where there is none.
std::string held_by(const Holder& holder);
// "Orders.exports (static) > HashMap, 1,224 entries > GZIPOutputStream.def > Deflater"
std::string describe_path(const Holder& holder);

}  // namespace memstat
