// The timeline.
#include <algorithm>

#include "report/units.hpp"
#include "shim/snapshot/timeline.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {

TEST_CASE("timeline: a day of points is bounded, and finer for recent time") {
  constexpr Count kDaySeconds = 86'400;
  constexpr Count kSpikeSecond = 12'345;
  dump::Timeline timeline;
  const auto point_at = [](Count second) {
    return TimelinePoint{second * kSecondNs,      second == kSpikeSecond ? kGB : kMB, {}, second, 7,
                         {{"Zlib", second << 30}}};
  };
  for (Count second = 0; second <= kDaySeconds; second += 5) {
    timeline.add(point_at(second));
  }
  const std::vector<TimelinePoint> points = timeline.points();
  REQUIRE(points.size() == dump::Timeline::kMaxPoints);
  CHECK(points.front() == point_at(0));
  CHECK(points.back() == point_at(kDaySeconds));
  CHECK(std::ranges::count(points, point_at(kSpikeSecond)) == 1);
  for (std::size_t index = 1; index < points.size(); ++index) {
    const Count gap_seconds = (points[index].time_ns - points[index - 1].time_ns) / kSecondNs;
    const Count age_seconds = kDaySeconds - points[index].time_ns / kSecondNs;
    CAPTURE(age_seconds);
    CHECK(gap_seconds <= (age_seconds < 120 ? 5 : age_seconds < 3600 ? 600 : 3000));
  }
}

}  // namespace memstat::test
