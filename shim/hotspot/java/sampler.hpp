// Keeps the cost of Java stacks to a share of the CPU. While there is time to spare, every block has its
// stack walked. After that a block is chosen at random, with a chance of 2^-n that grows with its size, and
// stands for 2^n such blocks. Any thread may call these, from a hook too.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <optional>

#include "shim/os/system.hpp"

namespace memstat::hotspot::java {

// A token bucket. The deeper it is in debt, the larger the blocks that are passed over.
template <std::int64_t BurstNs, int ShareOfCpu>
class Budget {
 public:
  void spend(std::int64_t now_ns, std::int64_t work_ns) {
    // Threads can overwrite each other here, which only lets a few more stacks be walked.
    const std::int64_t from_ns = std::max(paid_until_ns_.load(std::memory_order_relaxed), now_ns);
    paid_until_ns_.store(from_ns + work_ns * ShareOfCpu, std::memory_order_relaxed);
  }

  // Blocks of about 2^level bytes or more are always chosen.
  int level(std::int64_t now_ns) const {
    // Enough for about a thousand stacks, so that even a short burst is estimated well.
    constexpr std::int64_t kWorkForLevelNs = 1'000'000;
    const std::int64_t debt_ns = (paid_until_ns_.load(std::memory_order_relaxed) - now_ns) / ShareOfCpu;
    return static_cast<int>(std::clamp<std::int64_t>((debt_ns - BurstNs) / kWorkForLevelNs, 0, 48));
  }

 private:
  std::atomic<std::int64_t> paid_until_ns_{0};
};

// One for each call site, so that a busy site does not thin out the stacks of a slow leak elsewhere.
class Sampler {
 public:
  // Most blocks of a busy site end here. False: `choose` must decide, with the same lot.
  [[gnu::always_inline]] bool passes_over(std::uint32_t lot, std::size_t bytes, int least_level) const {
    return !is_due_for_review(lot) && std::countr_zero(lot) < halvings_for(bytes, least_level);
  }

  // The n above, for a block that is chosen.
  std::optional<int> choose(std::uint32_t lot, std::size_t bytes, int least_level) {
    if (is_due_for_review(lot)) review(os::clock_ns(CLOCK_MONOTONIC_COARSE));
    const int halvings = halvings_for(bytes, least_level);
    return std::countr_zero(lot) >= halvings ? std::optional(halvings) : std::nullopt;
  }

  // 29 random bits.
  [[gnu::always_inline]] static std::uint32_t draw_lot() {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return static_cast<std::uint32_t>(state_ >> 35);
  }

  // Threads that do the same work must not make the same choices.
  static bool is_seeded() { return state_ != 0; }
  static void seed() { state_ = os::clock_ns() * 0x9e3779b97f4a7c15; }

  // `effort` is as Walker's. A walk that takes longer than that can explain has lost its CPU.
  void spend(std::int64_t start_ns, int effort) {
    constexpr std::int64_t kSlowestFrameNs = 400;
    const std::int64_t now_ns = os::clock_ns();
    const std::int64_t work_ns = std::min(now_ns - start_ns, effort * kSlowestFrameNs);
    own_.spend(now_ns, work_ns);
    shared_.spend(now_ns, work_ns);
    review(now_ns);
  }

 private:
  static constexpr int kMostHalvings = 24;

  // The clock costs more than all the rest, but a burst must not be held against a site for ever.
  static bool is_due_for_review(std::uint32_t lot) { return lot >> kMostHalvings == 0; }

  int halvings_for(std::size_t bytes, int least_level) const {
    const int level = std::max(level_.load(std::memory_order_relaxed), least_level);
    return std::clamp(level - static_cast<int>(std::bit_width(bytes | 1)), 0, kMostHalvings);
  }

  void review(std::int64_t now_ns) {
    const int level = std::max(own_.level(now_ns), shared_.level(now_ns));
    if (level_.load(std::memory_order_relaxed) != level) level_.store(level, std::memory_order_relaxed);
  }

  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local std::uint64_t state_ = 0;
  // 0.25% of one CPU for a site, and 0.4% for all together.
  Budget<20'000'000, 400> own_;
  static constinit inline Budget<50'000'000, 250> shared_;
  std::atomic<int> level_{0};
};

}  // namespace memstat::hotspot::java
