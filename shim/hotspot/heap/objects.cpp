#include "shim/hotspot/heap/objects.hpp"

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/vm_values.hpp"
#include "shim/os/lock.hpp"

namespace memstat::hotspot::heap {
namespace {

// In a compact header, the class is in the top 22 bits.
constexpr int kMarkKlassShift = 42;

bool flag(std::string_view name, bool if_absent = false) {
  return vm_structs::flag_value<bool>(name).value_or(if_absent);
}

}  // namespace

AddressRange reserved_heap() {
  vm_structs::Needs need;
  const Address variable = need(vm_structs::static_address("Universe", "_collectedHeap"));
  const std::size_t region = need(vm_structs::field_offset("CollectedHeap", "_reserved"));
  const std::size_t start_offset = need(vm_structs::field_offset("MemRegion", "_start"));
  const std::size_t size_offset = need(vm_structs::field_offset("MemRegion", "_word_size"));
  const Address heap = need.all_met ? os::load<Address>(variable) : 0;
  if (heap == 0) return {};
  const auto start = os::load<Address>(heap + region + start_offset);
  return {start, start + os::load<std::size_t>(heap + region + size_offset) * sizeof(Address)};
}

std::optional<Objects::Encoding> Objects::find_encoding(std::string_view type, std::string_view old_name) {
  const auto find = [&](const std::string& field) {
    const std::string nested = std::string(old_name) + "." + field;
    std::optional<Address> address = vm_structs::static_address(type, field);
    if (!address) address = vm_structs::static_address(type, nested);
    return address ? address : vm_structs::static_address("Universe", nested);
  };
  const std::optional<Address> base = find("_base");
  const std::optional<Address> shift = find("_shift");
  if (!base || !shift) return std::nullopt;
  return Encoding{os::load<Address>(*base), os::load<int>(*shift)};
}

Address Objects::call(Barrier barrier, Address slot) {
  // It may move the object, and what ZGC allocates for that is not memstat's.
  os::inside_memstat = false;
  const Address object = barrier(os::load<Address>(slot), slot);
  os::inside_memstat = true;
  return object;
}

bool Objects::find_barriers() {
  const LibJvm& jvm = *libjvm();
  // JDK 21 to 23 have both the generational ZGC and the older one, whose names start with X.
  const bool is_x = !flag("ZGenerational", true);
  Extent phantom = jvm[is_x ? JvmSymbol::x_phantom_barrier : JvmSymbol::z_passive_phantom_barrier];
  if (!phantom && !is_x) phantom = jvm[JvmSymbol::z_phantom_barrier];
  strong_barrier_ = reinterpret_cast<Barrier>(jvm[is_x ? JvmSymbol::x_barrier : JvmSymbol::z_barrier].start);
  phantom_barrier_ = reinterpret_cast<Barrier>(phantom.start);
  return strong_barrier_ != nullptr && phantom_barrier_ != nullptr;
}

std::optional<Objects> Objects::find(std::string& problem) {
  Objects objects;
  vm_structs::Needs need;
  objects.heap_ = reserved_heap();
  if (flag("UseCompressedOops"))
    objects.narrow_references_ = need(find_encoding("CompressedOops", "_narrow_oop"));
  if (flag("UseCompressedClassPointers", true))
    objects.narrow_klasses_ = need(find_encoding("CompressedKlassPointers", "_narrow_klass"));
  if (flag("UseCompactObjectHeaders")) objects.mark_klass_shift_ = kMarkKlassShift;
  objects.has_forwarding_ = flag("UseShenandoahGC");
  if (flag("UseZGC")) {
    objects.heap_ = {os::kSmallestPageBytes, Address{1} << os::kAddressBits};
    if (!objects.find_barriers()) {
      problem = "ZGC's heap can be read only with libjvm.so's symbols; install its debug file";
      return std::nullopt;
    }
  }
  if (need.all_met && objects.heap_.start != 0) return objects;
  problem = "this JVM's heap is not laid out as memstat expects";
  return std::nullopt;
}

}  // namespace memstat::hotspot::heap
