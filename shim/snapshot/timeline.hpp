#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "report/history.hpp"

namespace memstat::dump {

// A bounded number of points that span the whole run. It keeps the first, the newest few and the one with the
// highest RSS; the rest thin out with the square root of their age, so that a day-old trend still shows.
class Timeline {
 public:
  static constexpr std::size_t kMaxPoints = 160;
  static constexpr std::size_t kNewestKept = 30;

  // In order of time.
  void add(TimelinePoint point);
  // Oldest first.
  std::vector<TimelinePoint> points() const;

 private:
  struct Amount {
    std::uint64_t name_index : 16;
    std::uint64_t bytes : 48;
    // Negative where it is not known.
    Count blocks;
  };
  struct Entry {
    // Without its categories.
    TimelinePoint point;
    std::vector<Amount> amounts;
  };

  void drop_least_needed();

  std::vector<std::string> names_;
  std::vector<Entry> entries_;
};

}  // namespace memstat::dump
