// Changes to the counters that are not yet shared. Shared atomics are exact but slow under contention, so
// busy threads gather their changes here, and post each when it passes kBatchBytes. Only the thread that
// holds a batch writes; a dump reads from any thread.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "shim/track/ledger.hpp"

namespace memstat::track {

inline constexpr std::int64_t kBatchBytes = 64 << 10;

// A change not yet posted, and the most that it stood at. Bytes and count share a word, so one add moves
// both.
class Delta {
 public:
  static constexpr int kCountBits = 20;
  static constexpr std::int64_t pack(std::size_t bytes) {
    return static_cast<std::int64_t>(bytes << kCountBits) + 1;
  }

  // Both give true where it is time to post.
  bool add(std::int64_t packed) {
    const std::int64_t value = value_.load(std::memory_order_relaxed) + packed;
    value_.store(value, std::memory_order_relaxed);
    if (value <= high_.load(std::memory_order_relaxed)) [[likely]] {
      return false;
    }
    high_.store(value, std::memory_order_relaxed);
    return value > kLimit;
  }
  bool subtract(std::int64_t packed) {
    const std::int64_t value = value_.load(std::memory_order_relaxed) - packed;
    value_.store(value, std::memory_order_relaxed);
    return value < -kLimit;
  }

  Amount change() const { return unpack(value_.load(std::memory_order_relaxed)); }
  Amount high() const { return unpack(high_.load(std::memory_order_relaxed)); }

  template <typename Charge>
  void post(Charge charge) {
    const Amount pending = change();
    const Amount top = high();
    if (pending == Amount{} && top == Amount{}) return;
    value_.store(0, std::memory_order_relaxed);
    high_.store(0, std::memory_order_relaxed);
    charge(pending, top);
  }

 private:
  static constexpr std::int64_t kLimit = kBatchBytes << kCountBits;

  static Amount unpack(std::int64_t packed) {
    const std::int64_t bytes = (packed + (1 << (kCountBits - 1))) >> kCountBits;
    return {bytes, packed - bytes * (1 << kCountBits)};
  }

  std::atomic<std::int64_t> value_{0};
  std::atomic<std::int64_t> high_{0};
};

class Batch {
 public:
  static constexpr std::int32_t kMostUnpostedCalls = 65536;
  static_assert(kMostUnpostedCalls < 1 << (Delta::kCountBits - 1), "a batched count must not overflow");

  struct alignas(32) Slot {
    Delta delta;
    Delta* category = nullptr;
    std::atomic<AccountId> account{0};
  };

  [[gnu::always_inline]] void add(AccountId account, std::size_t bytes) {
    Slot& slot = slot_for(account);
    const std::int64_t packed = Delta::pack(bytes);
    if (slot.delta.add(packed)) [[unlikely]] {
      post_account(slot);
    }
    if (slot.category->add(packed)) [[unlikely]] {
      post_category(*slot.category);
    }
    if (total_.add(packed)) [[unlikely]] {
      post_total();
    }
  }

  [[gnu::always_inline]] void subtract(AccountId account, std::size_t bytes) {
    Slot& slot = slot_for(account);
    const std::int64_t packed = Delta::pack(bytes);
    if (slot.delta.subtract(packed)) [[unlikely]] {
      post_account(slot);
    }
    if (slot.category->subtract(packed)) [[unlikely]] {
      post_category(*slot.category);
    }
    if (total_.subtract(packed)) [[unlikely]] {
      post_total();
    }
  }

  void post_all();

  const auto& slots() const { return slots_; }
  const auto& categories() const { return categories_; }
  const Delta& total() const { return total_; }

  // A batch is made held. The holder that drops it may leave changes in it.
  bool try_hold() {
    return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
  }
  void drop() { held_.store(false, std::memory_order_release); }
  // Posts all, forgets the accounts, and drops it.
  void release();

  // For holders that come and go: call it with each change, so that a count cannot overflow.
  void post_all_now_and_then() {
    if (++changes_ % kMostUnpostedCalls == 0) post_all();
  }

 private:
  [[gnu::always_inline]] Slot& slot_for(AccountId account) {
    Slot& slot = slots_[account % slots_.size()];
    if (slot.account.load(std::memory_order_relaxed) != account) [[unlikely]] {
      reassign(slot, account);
    }
    return slot;
  }

  void reassign(Slot& slot, AccountId account);
  static void post_account(Slot& slot);
  void post_category(Delta& delta);
  void post_total();

  std::array<Slot, 512> slots_{};
  Delta total_;
  std::atomic<bool> held_{true};
  std::uint32_t changes_ = 0;
  std::array<Delta, NameTable::kCapacity> categories_{};
};

}  // namespace memstat::track
