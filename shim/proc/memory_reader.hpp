// Reads much of the process's memory through the kernel, so that nothing faults if it is unmapped meanwhile.
// These allocate, so they are not for hooks.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "shim/os/files.hpp"

namespace memstat::os {

// Keeps copies of the pages that it read last.
class PageCache {
 public:
  static constexpr std::size_t kPageBytes = kSmallestPageBytes;

  PageCache();

  // The page that holds the address. Empty where it cannot be read; good until the next call.
  std::span<const Address> page_of(Address address);
  // Reads pages ahead with one call. Gives the end of those that it tried, which can be fewer.
  Address load(Span span);
  bool copy(Address address, void* into, std::size_t bytes);
  void forget();

  template <typename T>
  std::optional<T> read(Address address) {
    T value{};
    return copy(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
  }

 private:
  std::vector<Address> starts_;
  std::vector<Address> words_;
};

// Reads what has been written to, and makes no other page resident.
class WordReader {
 public:
  // Gives false to stop. A run is empty where a stretch held nothing.
  using Visit = std::function<bool(std::span<const Address> run)>;

  WordReader();

  void for_each_run(Address start, Address end, const Visit& visit);
  // Says that calls for small ranges will touch each page of the span. Gives how far it has read ahead.
  Address expect(Span span) { return has_swapped_ ? span.end : cache_.load(span); }
  // Makes later calls read afresh.
  void forget() { cache_.forget(); }
  // Reading brings a page back from swap, so only so many are read.
  bool has_skipped_swap() const { return swapped_bytes_ > kMostSwappedBytes; }

 private:
  static constexpr std::size_t kMostSwappedBytes = 16 << 20;

  bool is_worth_reading(std::uint64_t pagemap_entry);
  bool visit_by_page(Address start, Address end, const Visit& visit);
  bool visit_in_bulk(Address start, Address end, const Visit& visit);

  PageCache cache_;
  Descriptor pagemap_;
  std::vector<std::uint64_t> entries_;
  std::vector<Address> buffer_;
  bool has_swapped_;
  std::size_t swapped_bytes_ = 0;
};

}  // namespace memstat::os
