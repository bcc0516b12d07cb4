// How this JVM lays out objects and references. Only for reachable objects, at a safepoint.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/snapshot.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot::heap {

using os::Address;

class Objects {
 public:
  // Empty, with the reason in `problem`, where the heap cannot be read.
  static std::optional<Objects> find(std::string& problem);

  // The object that a field or an element refers to, or 0.
  Address load(Address slot) const {
    return strong_barrier_ != nullptr ? call(strong_barrier_, slot) : moved(peek(slot));
  }
  // The same for a Reference's referent, which may have died.
  Address load_referent(Address slot) const {
    return phantom_barrier_ != nullptr ? call(phantom_barrier_, slot) : moved(peek(slot));
  }
  // The same for one of HotSpot's handles, which is never compressed.
  Address load_handle(Address slot) const {
    return strong_barrier_ != nullptr ? call(strong_barrier_, slot) : moved(os::load<Address>(slot));
  }
  void prefetch(Address slot) const { __builtin_prefetch(reinterpret_cast<const void*>(peek(slot))); }

  // Shenandoah may have a newer copy. JVMTI's own mark has the same low bits, but no address.
  Address moved(Address object) const {
    constexpr Address kForwarded = 3;
    if (!has_forwarding_ || object == 0) return object;
    const auto mark = os::load<Address>(object);
    return (mark & kForwarded) == kForwarded && is_in_heap(mark - kForwarded) ? mark - kForwarded : object;
  }

  bool is_in_heap(Address object) const { return object - heap_.start < heap_.end - heap_.start; }

  Address klass_of(Address object) const {
    if (mark_klass_shift_ == 0 && !narrow_klasses_) return os::load<Address>(object + kMarkBytes);
    const Address narrow = mark_klass_shift_ == 0 ? os::load<std::uint32_t>(object + kMarkBytes)
                                                  : os::load<Address>(object) >> mark_klass_shift_;
    return narrow_klasses_->decode(narrow);
  }

  std::uint32_t length_of(Address array) const { return os::load<std::uint32_t>(array + header_bytes()); }
  std::size_t reference_bytes() const { return narrow_references_ ? 4 : 8; }
  // No two objects start closer than 2 to the power of this.
  int spacing_bits() const { return mark_klass_shift_ == 0 ? 4 : 3; }

 private:
  static constexpr std::size_t kMarkBytes = 8;
  // ZGC's own function, which finds where the object is now.
  using Barrier = Address (*)(Address colored, Address slot);

  struct Encoding {
    Address base;
    int shift;
    Address decode(Address narrow) const { return base + (narrow << shift); }
  };

  static std::optional<Encoding> find_encoding(std::string_view type, std::string_view old_name);
  static Address call(Barrier barrier, Address slot);
  bool find_barriers();

  std::size_t header_bytes() const {
    return kMarkBytes + (mark_klass_shift_ != 0 ? 0 : narrow_klasses_ ? 4 : 8);
  }
  Address peek(Address slot) const {
    if (!narrow_references_) return os::load<Address>(slot);
    const auto narrow = os::load<std::uint32_t>(slot);
    return narrow == 0 ? 0 : narrow_references_->decode(narrow);
  }

  AddressRange heap_;
  std::optional<Encoding> narrow_references_;
  std::optional<Encoding> narrow_klasses_;
  // 0 without compact headers.
  int mark_klass_shift_ = 0;
  bool has_forwarding_ = false;
  Barrier strong_barrier_ = nullptr;
  Barrier phantom_barrier_ = nullptr;
};

// The Java heap's reservation. Empty where there is none, or ZGC does not tell.
AddressRange reserved_heap();

}  // namespace memstat::hotspot::heap
