#pragma once

#include <array>
#include <vector>

#include "shim/arch/cpu.hpp"
#include "shim/snapshot/resident_rows.hpp"

namespace memstat::dump {

struct Claim {
  os::Address start = 0;
  os::Address end = 0;
  RowId row = kUnexplainedRow;
};

// Whose each address is, as far as memstat has seen it mapped or can recognise it.
class Claims {
 public:
  Claims();

  // From the address to where the owner changes. Its row is kUnexplainedRow where there is none.
  Claim from(os::Address address) const;
  // The brk heap, which only the kernel knows.
  void add_program_heap(os::Address start, os::Address end);

  Count glibc_arenas() const { return glibc_arenas_; }

 private:
  // Each is in order of address. A host can put a stack in its own mapping, so an earlier layer wins.
  enum Layer { kStacks, kOwn, kMapped, kAllocator, kLayerCount };

  void add_mappings();
  void add_glibc_heaps();

  std::array<std::vector<Claim>, kLayerCount> layers_;
  Count glibc_arenas_ = 1;
};

}  // namespace memstat::dump
