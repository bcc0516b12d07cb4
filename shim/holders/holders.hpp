// Finds what points to each block: Java objects first, then libraries, stacks and all other memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/snapshot.hpp"
#include "shim/arch/cpu.hpp"

namespace memstat::holders {

enum class Origin : std::uint8_t {
  host,
  // HotSpot's own. It gets no state, and is only searched for pointers.
  jvm,
  // Either. It gets a state, and libjvm.so is the holder of those that prove to be HotSpot's.
  unknown,
};

// A file's contents are not searched.
enum class Backing : std::uint8_t { malloc, anonymous, file };

// A block or a mapping. No two overlap.
struct Allocation {
  os::Address start = 0;
  std::size_t bytes = 0;
  std::uint8_t category = 0;
  Origin origin = Origin::unknown;
  Backing backing = Backing::malloc;
  // For a mapping that is not all committed.
  std::optional<Bytes> committed_bytes;
};

// Where a search gets its allocations. Every call comes inside an OwnScope.
class Source {
 public:
  virtual ~Source() = default;

  // In any order. It is called several times, once on the JVM's own thread while all Java threads stand
  // still: so it must not call the JVM, nor wait for a lock that a stopped thread can hold.
  virtual void for_each(const std::function<void(const Allocation&)>& visit) = 0;
  // Anonymous memory whose pointers mean nothing, outside the allocations in it: above all the allocator's
  // heaps, with their free chunks. The Java heap, the brk heap and memstat's own memory need no mention.
  virtual std::vector<AddressRange> dead_ranges() = 0;
  virtual std::string category_name(std::uint8_t category) = 0;

  // Called after the search for each allocation that is not Origin::jvm, in order of address, and gives the
  // category to sum it under. `verdict` has the state, holder, path and root. It is null where the search
  // could not decide, and is the same object for all allocations of one holder.
  virtual std::uint8_t settle(const Allocation& allocation, [[maybe_unused]] const Holder* verdict) {
    return allocation.category;
  }
};

// Fills in holders, buffer_pools, holder_search and notes. Call it inside an OwnScope, one search at a time,
// on any thread that a safepoint does not wait for: a Java thread must be in native code. It makes no call to
// the JVM on this thread, and returns soon after the budget even if the JVM never stops.
// The calling thread's stack is searched from `live_stack` up; 0 has all of it searched.
void add_holders(Snapshot& snapshot, Source& source, Nanoseconds budget_ns, os::Address live_stack = 0);

}  // namespace memstat::holders
