// The host's mappings, as its mmap family of calls left them.
#pragma once

#include <string_view>
#include <vector>

#include "shim/os/lock.hpp"
#include "shim/track/range_map.hpp"

namespace memstat::track {

// The file name of the allocator's library. Empty for glibc, whose mappings pass through no hook.
inline constinit std::string_view allocator_library;

// The allocator's mappings back blocks that are already counted, so they are kept apart and have no owner.
enum class Mapper : std::uint8_t { host, allocator };

// A moment in the order of new mappings. No lock is held across a call that frees address space, since that
// can take seconds. So another thread can be given the same addresses and record them first, and only what
// was recorded before the call began is erased.
using Generation = std::uint32_t;
Generation present_generation();

// Holds the lock on them. Ranges are whole pages.
class Mappings {
 public:
  explicit Mappings(Mapper mapper = Mapper::host);

  RangeMap& ranges() { return *ranges_; }
  bool covers(os::Address start, os::Address end) const;

  void map(os::Address start, os::Address end, Owner owner, bool accessible);
  // Parts that have an owner keep it. The gaps go to `gap_owner`, if it has a site. What HotSpot commits
  // takes that owner's Java stack.
  void map_fixed(os::Address start, os::Address end, Owner gap_owner, bool accessible);
  void protect(os::Address start, os::Address end, bool accessible);
  void unmap(os::Address start, os::Address end, Generation begun);
  // The range that has this address, if any.
  std::optional<Range> find(os::Address address) const;
  // Where the mapping that starts here ends.
  os::Address end_of_mapping(os::Address start) const;
  // `old` is what find gave for the old start, before the call. `unmapped` is what the call gave up.
  void remap(const std::optional<Range>& old, os::Span unmapped, os::Span now, Generation begun);

 private:
  os::Guard guard_;
  RangeMap* ranges_;
};

// By address. The lock is held for a few ranges at a time. It allocates, so it is not for hooks.
std::vector<Range> copy_ranges(Mapper mapper = Mapper::host);

}  // namespace memstat::track
