// The Java stacks that hold memory, as text that outlives their classes. A caller is a stack at one call
// site, and has an account of its own there. Those that hold nothing any more are dropped. Their accounts
// only ever serve the same site again, so no race with a drop can change a total.
#pragma once

#include <array>
#include <atomic>

#include "shim/hotspot/java/intern_table.hpp"
#include "shim/track/key_table.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::hotspot::java {

// The java_stack of an account or a mapping. 0: none. The lowest numbers are those of jvm::StackWish.
using CallerId = std::uint32_t;

struct CallerKey {
  // Its items are Interned frames, innermost first.
  Interned* stack;
  // The account that the site's blocks have until a stack is walked. 0 for a mapping.
  track::AccountId site_account;
  // See Sampler.
  std::uint32_t halvings;
};

// It is valid as zero bytes. Only `cached` and `account_of` may be called without Lock::java_stacks.
class CallerTable {
 public:
  static constexpr std::size_t kMostCallers = 1 << 14;
  // Call sites keep most of the ledger, so that every block still finds its category.
  static constexpr std::size_t kMostIds = track::kMaxAccounts / 4;
  static constexpr CallerId kFirstId = 4;

  // By a hash of all that makes a caller. 0 where it has not been asked for lately.
  CallerId cached(std::uint64_t hash) const {
    const std::uint64_t entry = cache_[hash / kMostIds % cache_.size()].load(std::memory_order_acquire);
    return (entry ^ hash) < kMostIds ? entry % kMostIds : 0;
  }
  void cache(std::uint64_t hash, CallerId id);
  track::AccountId account_of(CallerId id) const { return records_[id].account; }

  // Call it before keeping any text for a new caller, since it frees all that no caller has.
  void drop_dead_now_and_then(std::int64_t now_ns);
  InternTable& texts() { return texts_; }
  // 0 where the caller is new, and the table already has `limit` of them.
  CallerId find_or_add(const CallerKey& key, std::size_t limit);

  std::size_t size() const { return size_; }
  CallerId end() const { return kFirstId + used_; }
  // Null for an id that is not in use.
  const CallerKey* key_of(CallerId id) const;

 private:
  struct Record {
    Interned* key;
    track::AccountId account;
    std::uint16_t next_free;
    // A thread may be about to charge a block to a caller that it has just looked up.
    bool is_recent;
  };
  static_assert(kMostIds <= 1 << 16);

  CallerId take_id(track::AccountId site_account);
  void drop_dead();
  void spare_unposted_and_mapped();

  std::size_t size_;
  CallerId used_;
  std::size_t requests_since_drop_;
  std::int64_t last_drop_ns_;
  bool has_refused_;
  // By site_account plus one.
  track::KeyTable<CallerId, kMostIds> first_free_;
  InternTable texts_;
  std::array<std::atomic<std::uint64_t>, 8192> cache_;
  std::array<Record, kMostIds> records_;
};

}  // namespace memstat::hotspot::java
