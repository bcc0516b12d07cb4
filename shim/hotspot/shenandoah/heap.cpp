#include "shim/hotspot/shenandoah/heap.hpp"

#include <algorithm>
#include <bit>

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot::shenandoah {
namespace {

using os::Address;
using os::load;

constexpr std::size_t kMostRegions = 1 << 22;
constexpr std::size_t kLargestRegionBytes = std::size_t{1} << 31;

bool has_expected_states() {
  for (int state = 0; state < kStateCount; ++state) {
    if (vm_structs::int_constant(kStateNames[state].in_vm_structs) != state) return false;
  }
  // The second is its name from JDK 27.
  return vm_structs::type_size("ShenandoahHeapRegion::RegionState") == sizeof(std::uint32_t) ||
         vm_structs::type_size("Atomic<ShenandoahHeapRegion::RegionState>") == sizeof(std::uint32_t);
}

template <typename T>
T load_in_order(Address address) {
  return __atomic_load_n(reinterpret_cast<const T*>(address), __ATOMIC_ACQUIRE);
}

}  // namespace

Availability Heap::open() {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr) return Availability::no_jvm;
  if (!jvm->is_hotspot()) return Availability::other_collector;
  // The interpreter is generated after the heap is complete.
  const std::optional<Address> interpreter = vm_structs::static_address("AbstractInterpreter", "_code");
  if (!interpreter || load_in_order<Address>(*interpreter) == 0) return Availability::starting;
  const std::optional<Address> flag = vm_structs::flag_address("UseShenandoahGC");
  if (!flag || !load<bool>(*flag)) return Availability::other_collector;
  return has_expected_states() && read_layout() ? Availability::available : Availability::unknown_layout;
}

bool Heap::read_layout() {
  using vm_structs::field_offset;
  const auto heap_pointer = vm_structs::static_address("Universe", "_collectedHeap");
  const auto size = vm_structs::static_address("ShenandoahHeapRegion", "RegionSizeBytes");
  const auto count = field_offset("ShenandoahHeap", "_num_regions");
  const auto array = field_offset("ShenandoahHeap", "_regions");
  const auto bottom = field_offset("ShenandoahHeapRegion", "_bottom");
  const auto top = field_offset("ShenandoahHeapRegion", "_top");
  const auto state = field_offset("ShenandoahHeapRegion", "_state");
  if (!heap_pointer || !size || !count || !array || !bottom || !top || !state) return false;
  // A region that has this as well may not keep _top up to date.
  if (field_offset("ShenandoahHeapRegion", "_atomic_top")) return false;

  const auto heap = load<Address>(*heap_pointer);
  if (heap == 0) return false;
  regions_ = {load<const Address*>(heap + *array), load<std::size_t>(heap + *count)};
  region_bytes_ = load<std::size_t>(*size);
  state_offset_ = *state;
  top_offset_ = *top;
  if (regions_.data() == nullptr || regions_.empty() || regions_.size() > kMostRegions ||
      !std::has_single_bit(region_bytes_) || region_bytes_ > kLargestRegionBytes) {
    return false;
  }
  start_ = load<Address>(regions_.front() + *bottom);
  for (std::size_t index = 0; index < regions_.size(); ++index) {
    if (load<Address>(regions_[index] + *bottom) != start_of(index)) return false;
  }
  return true;
}

std::optional<Sighting> Heap::look_at(std::size_t index) const {
  const Address region = regions_[index];
  const auto state = load_in_order<std::uint32_t>(region + state_offset_);
  const std::size_t used_bytes = load_in_order<Address>(region + top_offset_) - start_of(index);
  if (state >= kStateCount || state != load_in_order<std::uint32_t>(region + state_offset_))
    return std::nullopt;
  return Sighting{static_cast<State>(state), static_cast<std::uint32_t>(std::min(used_bytes, region_bytes_))};
}

}  // namespace memstat::hotspot::shenandoah
