// The allocations of one search in order of address, and who has claimed each. 16 bytes an allocation.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <vector>

#include "shim/holders/holders.hpp"
#include "shim/hotspot/heap/address_finder.hpp"

namespace memstat::holders {

using hotspot::heap::Evidence;
using os::Address;

// An index into the search's holders.
using HolderId = std::uint32_t;

struct Block {
  static constexpr int kSizeBits = 42;
  static constexpr int kHolderBits = 20;

  Address start : 48;
  std::uint8_t category : 8;
  Origin origin : 2;
  Backing backing : 2;
  Evidence evidence : 3;
  // Another root has its address too.
  bool is_shared : 1;
  std::size_t bytes : kSizeBits;
  // Without evidence there is none, and this is a fingerprint of the contents.
  std::size_t holder : kHolderBits;
  // Its contents have been followed, or wait in the queue.
  bool is_followed : 1;
  // It has been freed since it was listed.
  bool is_gone : 1;

  Address end() const { return Address{start} + bytes; }
  bool is_unclaimed() const { return evidence == Evidence::none && origin != Origin::jvm && !is_gone; }
};

class BlockTable {
 public:
  // Sets room aside, so that the table is not copied as it fills.
  explicit BlockTable(Source& source);

  void fill(Source& source);
  std::span<Block> blocks() { return blocks_; }
  Allocation allocation_of(const Block& block) const;

  // Makes find() quick for addresses that are near no wanted block. It may then miss those that are not
  // wanted.
  void look_for(const std::function<bool(const Block&)>& is_wanted);
  // The block that the address is in, or null.
  Block* find(Address address) {
    if (address < lowest_ || address >= highest_) return nullptr;
    const std::size_t bit = address >> kGranuleBits & (kFilterBits - 1);
    return (filter_[bit / 64] >> bit % 64 & 1) != 0 ? search(address) : nullptr;
  }
  Block* search(Address address);
  // From the first block that ends after the address.
  std::span<const Block> from(Address address) const;

 private:
  static constexpr int kGranuleBits = 14;
  static constexpr std::size_t kFilterBits = 1 << 21;
  static constexpr std::size_t kBlocksPerSample = 32;

  std::vector<Block> blocks_;
  // Every so many starts, which are few enough to stay in the cache.
  std::vector<Address> samples_;
  std::vector<std::uint64_t> filter_;
  Address lowest_ = 0;
  Address highest_ = 0;
  std::size_t last_found_ = 0;
  std::map<Address, Bytes> committed_bytes_;
};

}  // namespace memstat::holders
