#pragma once

#include <functional>
#include <map>

#include "shim/libc/allocator_books.hpp"
#include "shim/proc/address_space.hpp"

namespace memstat::past {

// The parts of the address space that belong to no library, and that the tracker has no owner for yet.
class Unclaimed {
 public:
  using Part = os::KernelMapping;

  // `books` may be null.
  explicit Unclaimed(const os::AllocatorBooks* books);

  // Null where the address is claimed, or not mapped.
  const Part* find(os::Address address) const;
  bool has_all_of(os::Span span) const;
  // Removes what there is of the span, and calls `visit` with each part of that.
  void take(
      os::Span span, const std::function<void(const Part&)>& visit = [](const Part&) {});

  // By their ends.
  const std::map<os::Address, Part>& parts() const { return parts_; }
  // The large blocks that the allocator has mapped one by one, by address.
  void for_each_mapped_chunk(os::AllocatorBooks& books, const std::function<void(os::Span)>& visit) const;

 private:
  std::map<os::Address, Part> parts_;
};

}  // namespace memstat::past
