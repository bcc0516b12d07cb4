// Shenandoah's heap, as vmStructs describes it. The JVM never frees its regions, so any thread may read them
// at any time. Nothing here calls malloc.
#pragma once

#include <optional>

#include "shim/arch/cpu.hpp"
#include "shim/hotspot/shenandoah/region_history.hpp"

namespace memstat::hotspot::shenandoah {

enum class Availability { no_jvm, starting, other_collector, unknown_layout, available };

class Heap {
 public:
  // The heap can be used only where this gives `available`.
  Availability open();

  std::size_t region_count() const { return regions_.size(); }
  std::size_t region_bytes() const { return region_bytes_; }
  os::Address start_of(std::size_t index) const { return start_ + index * region_bytes_; }
  // Empty for a region that changed its state while it was read.
  std::optional<Sighting> look_at(std::size_t index) const;

 private:
  bool read_layout();

  std::span<const os::Address> regions_;
  os::Address start_ = 0;
  std::size_t region_bytes_ = 0;
  std::size_t state_offset_ = 0;
  std::size_t top_offset_ = 0;
};

}  // namespace memstat::hotspot::shenandoah
