#pragma once

#include <atomic>
#include <cstdint>

namespace memstat::track {

struct Amount {
  std::int64_t bytes = 0;
  std::int64_t count = 0;
  bool operator==(const Amount&) const = default;
};

// An amount and its peak, shared by all threads.
class Gauge {
 public:
  // `high` is the most that the change stood at on its way. True where that made a new peak.
  bool add(Amount change, Amount high) {
    const std::int64_t top_bytes = bytes_.fetch_add(change.bytes, std::memory_order_relaxed) + high.bytes;
    const std::int64_t top_count = count_.fetch_add(change.count, std::memory_order_relaxed) + high.count;
    if (high.bytes <= 0) return false;
    for (std::int64_t peak = peak_bytes_.load(std::memory_order_relaxed); top_bytes > peak;) {
      if (!peak_bytes_.compare_exchange_weak(peak, top_bytes, std::memory_order_relaxed)) continue;
      peak_count_.store(top_count, std::memory_order_relaxed);
      return true;
    }
    return false;
  }
  bool add(Amount change) { return add(change, change); }

  // For memory that turns out to be another's.
  void lower_peak_to_current() { peak_bytes_ = bytes_.load(), peak_count_ = count_.load(); }

  Amount current() const {
    return {bytes_.load(std::memory_order_relaxed), count_.load(std::memory_order_relaxed)};
  }
  Amount peak() const {
    return {peak_bytes_.load(std::memory_order_relaxed), peak_count_.load(std::memory_order_relaxed)};
  }

 private:
  std::atomic<std::int64_t> bytes_{0};
  std::atomic<std::int64_t> count_{0};
  std::atomic<std::int64_t> peak_bytes_{0};
  std::atomic<std::int64_t> peak_count_{0};
};

}  // namespace memstat::track
