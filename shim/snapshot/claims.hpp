#pragma once

#include <array>
#include <span>
#include <vector>

#include "shim/libc/allocator_books.hpp"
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
  // The heaps are those of the C library's allocator.
  explicit Claims(std::span<const os::Heap> heaps);

  // From the address to where the owner changes. Its row is kUnexplainedRow where there is none.
  Claim from(os::Address address) const;

 private:
  // Each is in order of address. A host can put a stack in its own mapping, so an earlier layer wins.
  enum Layer { kStacks, kOwn, kMapped, kAllocator, kLayerCount };

  void add_mappings();

  std::array<std::vector<Claim>, kLayerCount> layers_;
};

}  // namespace memstat::dump
