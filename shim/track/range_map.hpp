// Disjoint address ranges, each with an owner and either reserved or committed. It keeps the ledger's figures
// for them up to date, and never calls malloc. Its user serialises the calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "shim/arch/cpu.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::track {

// What makes a range count as committed.
enum class CommitRule : std::uint8_t {
  // Being accessible, by mmap or mprotect.
  accessible,
  // HotSpot commits only by mmap; it uses mprotect for guards and polling pages.
  mapped_accessible,
  // The same, for a reservation that has two owners and is divided at its first commit.
  awaiting_split,
  // ZGC maps one file several times, so the file's size counts and no range does.
  never,
};

struct Owner {
  // 0: charged to nobody.
  SiteId site = 0;
  // Tells one reservation from its neighbour.
  std::uint32_t reservation = 0;
  CommitRule rule = CommitRule::accessible;
  // 0: none.
  std::uint32_t java_stack = 0;
  bool operator==(const Owner&) const = default;
};

struct Range {
  os::Address start = 0;
  os::Address end = 0;
  Owner owner;
  bool committed = false;
  bool operator==(const Range&) const = default;
};

class RangeMap {
 public:
  // Replaces whatever was there. With no memory for the records, these two do nothing and note the loss.
  void assign(const Range& range);
  void erase(os::Address start, os::Address end);

  // The first range that ends after the address.
  std::optional<Range> next(os::Address address) const;

  // Calls visit with each part of a range that lies within [start, end). It may change the map.
  template <typename Visit>
  void for_each_within(os::Address start, os::Address end, Visit visit) const {
    for (std::optional<Range> part; start < end && (part = next(start)) && part->start < end;
         start = part->end) {
      part->start = std::max(part->start, start);
      part->end = std::min(part->end, end);
      visit(*part);
    }
  }

 private:
  // A free list that is topped up before each change, so that the std::map never meets a failure.
  class NodePool {
   public:
    static constexpr std::size_t kNodeBytes = 80;
    bool top_up();
    void* take();
    void put(void* node);

   private:
    void* free_list_ = nullptr;
    std::size_t free_count_ = 0;
  };

  template <typename T>
  struct NodeAllocator {
    using value_type = T;
    NodePool* pool;

    explicit NodeAllocator(NodePool* nodes) : pool(nodes) {}
    template <typename Other>
    explicit NodeAllocator(const NodeAllocator<Other>& other) : pool(other.pool) {}
    T* allocate(std::size_t) {
      static_assert(sizeof(T) <= NodePool::kNodeBytes);
      return static_cast<T*>(pool->take());
    }
    void deallocate(T* node, std::size_t) { pool->put(node); }
    bool operator==(const NodeAllocator&) const = default;
  };

  using Allocator = NodeAllocator<std::pair<const os::Address, Range>>;
  // By end address.
  using Ranges = std::map<os::Address, Range, std::less<>, Allocator>;

  void cut_out(os::Address start, os::Address end);

  NodePool pool_;
  Ranges ranges_{Allocator(&pool_)};
};

}  // namespace memstat::track
