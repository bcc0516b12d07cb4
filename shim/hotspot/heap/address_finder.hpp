// Tests the longs that a heap walk comes by, and keeps a record of each path and class that has an address.
#pragma once

#include <cstdint>
#include <vector>

#include "shim/hotspot/heap/paths.hpp"

namespace memstat::hotspot::heap {

// How well a pointer shows whose a block is, from the weakest.
enum class Evidence : std::uint8_t {
  none,
  // Found in native memory.
  native,
  inner_awaiting,
  // A slice, or an address with flags in it.
  inner,
  // In an array, a Long or a stack, which may merely list the addresses.
  element,
  // A cleaner will free it, whatever else has the address.
  awaiting,
  field,
};

// The blocks that are looked for.
class Targets {
 public:
  enum class Hit { none, inside, start };

  virtual ~Targets() = default;
  virtual Hit test(Address value) = 0;
  // Holders are numbered from 0, in the order of these calls. Those of one root have the same `root`.
  virtual void add_holder(BlockState state, std::uint32_t root) = 0;
  // For the value that was tested last.
  virtual void claim(std::uint32_t holder, Evidence evidence) = 0;
};

class AddressFinder {
 public:
  AddressFinder(Targets& targets, Paths& paths) : targets_(targets), paths_(paths) {}

  // `path` gives the PathId, and is called only for an address.
  template <typename Path>
  void test(Address value, Address klass, Evidence if_exact, const Path& path) {
    // Libraries keep flags in the bits above an address.
    const Address address = value & ((Address{1} << 48) - 1);
    if (address < os::kSmallestPageBytes) return;
    const Targets::Hit hit = targets_.test(address);
    if (hit != Targets::Hit::none)
      claim(path(), klass, hit == Targets::Hit::start ? if_exact : Evidence::inner);
  }

  // By their numbers.
  std::vector<Holder> describe() const;

 private:
  struct Record {
    PathId path;
    Address klass;
    Count addresses;
  };

  void claim(PathId path, Address klass, Evidence evidence);

  Targets& targets_;
  Paths& paths_;
  std::vector<Record> records_;
  std::map<std::pair<PathId, Address>, std::uint32_t> numbers_;
};

}  // namespace memstat::hotspot::heap
