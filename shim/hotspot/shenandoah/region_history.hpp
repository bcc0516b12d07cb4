// Turns sightings of regions into changes of state. Nothing here calls malloc, or reads the JVM's memory.
// Its user serialises the calls.
#pragma once

#include <algorithm>
#include <optional>
#include <span>

#include "report/usage.hpp"
#include "shim/hotspot/shenandoah/region_states.hpp"

namespace memstat::hotspot::shenandoah {

struct Sighting {
  State state = kUncommitted;
  std::uint32_t used_bytes = 0;
};

struct Change {
  Nanoseconds time_ns;
  std::uint32_t index;
  std::uint32_t used_bytes;
  State from;
  State to;
  bool inferred;
};

class RegionHistory {
 public:
  struct Region {
    Sighting last;
    // The JVM sets the state a moment after it has unmapped the memory, so a poll can still find the old one.
    bool is_unmapped = false;
    // Of a commit whose purpose has not been seen yet.
    std::optional<Nanoseconds> commit_ns;
  };

  // `regions` holds how each was first seen.
  RegionHistory(std::span<Region> regions, std::span<Change> ring) : regions_(regions), ring_(ring) {}

  void on_poll(std::size_t index, Sighting seen, Nanoseconds time_ns);
  void on_commit(std::size_t index, Nanoseconds time_ns);
  void on_uncommit(std::size_t index, Nanoseconds time_ns);

  // Changes are numbered from 1. The ring holds those from first_kept() to count().
  std::size_t count() const { return count_; }
  std::size_t first_kept() const { return count_ - std::min(count_, ring_.size()) + 1; }
  const Change& operator[](std::size_t number) const { return ring_[(number - 1) % ring_.size()]; }

 private:
  void walk_to(std::size_t index, Sighting goal, Nanoseconds time_ns, bool inferred);
  void step(std::size_t index, Sighting next, Nanoseconds time_ns, bool inferred);

  std::span<Region> regions_;
  std::span<Change> ring_;
  std::size_t count_ = 0;
};

}  // namespace memstat::hotspot::shenandoah
