#pragma once

#include <atomic>
#include <cstdint>

#include "shim/os/system.hpp"

namespace memstat::os {

// When long work must stop: at a time, or as soon as the process wants to end.
class Deadline {
 public:
  static inline constinit std::atomic<bool> process_is_ending{false};

  explicit Deadline(std::int64_t budget_ns) : end_ns_(clock_ns() + budget_ns) {}

  bool has_passed() const { return process_is_ending || clock_ns() >= end_ns_; }

  // For inner loops: it looks at the clock only once so much work has been reported. True stays true.
  bool has_passed_after(std::size_t work) {
    constexpr std::size_t kWorkPerLook = 1 << 14;
    if ((work_ += work) >= kWorkPerLook) {
      work_ = 0;
      was_missed_ = was_missed_ || has_passed();
    }
    return was_missed_;
  }
  // Whether that has cut some work short.
  bool was_missed() const { return was_missed_; }

 private:
  std::int64_t end_ns_;
  std::size_t work_ = 0;
  bool was_missed_ = false;
};

}  // namespace memstat::os
