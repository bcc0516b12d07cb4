#include "analyzer/explain/shape.hpp"

#include <algorithm>
#include <optional>

namespace memstat::explanation {
namespace {

constexpr std::size_t kPausesCompared = 3;

// Each sample becomes the least that the series is from there on, and no less than the first.
Series floor_of(Series series) {
  const Amount first = series.front().amount;
  Amount least = series.back().amount;
  for (std::size_t index = series.size(); index-- > 0;) {
    least = std::min(least, series[index].amount);
    series[index].amount = std::max(least, first);
  }
  return series;
}

Series::const_iterator first_above(const Series& floor, Amount level) {
  return std::min(std::ranges::upper_bound(floor, level, {}, &Sample::amount), floor.end() - 1);
}

// The last few samples have had no time to fall, so the floor is too high there.
Nanoseconds settled_part(Nanoseconds duration_ns) {
  return duration_ns - duration_ns / 5;
}

// A level series may wobble, so this is where its highs and its lows had both come near their ends.
Nanoseconds time_done(const Series& series, const Series& floor, const Rise& rise) {
  // A sample can come long after the low that it stands for.
  const Amount near = std::clamp(largest_fall(series).amount() / 3, rise.amount() / 20, rise.amount() / 7);
  for (std::size_t index = 0; index < series.size(); ++index) {
    const Nanoseconds time_ns = series[index].time_ns;
    if (series[index].amount < rise.to.amount - near ||
        floor[index].amount < rise.to.amount - rise.amount() / 3)
      continue;
    const Amount settled = amount_at(floor, time_ns + settled_part(rise.to.time_ns - time_ns));
    return std::max(time_ns, first_above(floor, settled - near - 1)->time_ns);
  }
  return rise.to.time_ns;
}

// The samples up to `until_ns` that added more than `least`.
std::vector<std::size_t> steps_in(const Series& floor, Amount least, Nanoseconds until_ns) {
  std::vector<std::size_t> steps;
  for (std::size_t index = 1; index < floor.size() && floor[index].time_ns <= until_ns; ++index) {
    if (floor[index].amount - floor[index - 1].amount > least) steps.push_back(index);
  }
  return steps;
}

// A pool grows by chunks, so a leak from one is flat most of the time. A long gap between two samples is no
// pause.
Nanoseconds longest_recent_pause(const Series& floor, const Rise& rise) {
  const std::vector<std::size_t> steps = steps_in(floor, rise.amount() / 50, rise.done_ns);
  const Nanoseconds usual_gap_ns =
      rise.level_ns() / std::max<Count>(std::ssize(between(floor, rise.done_ns, rise.to.time_ns)) - 1, 1);
  Nanoseconds longest_ns = 0;
  for (std::size_t index = std::max(steps.size(), kPausesCompared + 1) - kPausesCompared;
       index < steps.size(); ++index) {
    const Nanoseconds flat_until_ns = floor[steps[index] - 1].time_ns;
    longest_ns = std::max(longest_ns, std::min(floor[steps[index]].time_ns, flat_until_ns + usual_gap_ns) -
                                          floor[steps[index - 1]].time_ns);
  }
  return longest_ns;
}

// When a share of the rise, in percent, was last not exceeded.
Nanoseconds time_at_share(const Series& floor, int percent) {
  const Amount first = floor.front().amount;
  const Amount amount = floor.back().amount - first;
  const Amount level = first + amount / 100 * percent + amount % 100 * percent / 100;
  return floor[std::max(first_above(floor, level) - floor.begin(), 1L) - 1].time_ns;
}

bool has_stopped(const Series& floor, const Rise& rise) {
  const Nanoseconds pause_ns = longest_recent_pause(floor, rise);
  // A process can idle for long before it begins in earnest.
  const Nanoseconds taken_ns =
      std::min(rise.done_ns - rise.under_way_ns, 2 * (rise.done_ns - time_at_share(floor, 50)));
  if (rise.level_ns() <= std::max(taken_ns / 4, pause_ns + pause_ns / 2)) return false;
  // It must now gain far less than it did, on the whole and in its last quarter.
  const auto pace = [](Amount amount, Nanoseconds duration_ns) {
    return static_cast<double>(amount) / static_cast<double>(std::max<Nanoseconds>(duration_ns, 1));
  };
  const Nanoseconds watched_ns = settled_part(rise.level_ns());
  const Amount gain = amount_at(floor, rise.done_ns + watched_ns) - amount_at(floor, rise.done_ns);
  return pace(gain, watched_ns) < std::min(pace(rise.amount(), taken_ns) / 3,
                                           pace(rise.amount(), rise.done_ns - time_at_share(floor, 70)) / 8);
}

}  // namespace

Fall largest_fall(const Series& series) {
  Fall largest{series.front(), series.front()};
  Sample high = series.front();
  for (const Sample& sample : series) {
    if (sample.amount >= high.amount) high = sample;
    if (high.amount - sample.amount > largest.amount()) largest = {high, sample};
  }
  return largest;
}

Sample last_trough(const Series& series) {
  const Amount depth = std::max<Amount>(largest_fall(series).amount() / 2, 1);
  std::optional<Sample> trough;
  // The highest since the last trough.
  Amount high = 0;
  for (const Sample& sample : series) {
    if (high - sample.amount >= depth || (trough && sample.amount <= trough->amount)) {
      trough = sample;
      high = 0;
    }
    high = std::max(high, sample.amount);
  }
  return trough.value_or(series.back());
}

Amount amount_at(const Series& series, Nanoseconds time_ns) {
  return between(series, time_ns, time_ns).front().amount;
}

Series between(const Series& series, Nanoseconds from_ns, Nanoseconds until_ns) {
  auto first = std::ranges::upper_bound(series, from_ns, {}, &Sample::time_ns);
  if (first != series.begin()) --first;
  return {first, std::max(first + 1, std::ranges::upper_bound(series, until_ns, {}, &Sample::time_ns))};
}

Rise lasting_rise(const Series& series) {
  const Series floor = floor_of(series);
  const Amount first = floor.front().amount;
  const Amount amount = floor.back().amount - first;
  Rise rise{
      .from = {time_at_share(floor, 1), first}, .to = floor.back(), .under_way_ns = time_at_share(floor, 10)};
  rise.done_ns = time_done(series, floor, rise);

  rise.steps = std::ssize(steps_in(floor, 0, rise.to.time_ns));
  rise.has_stopped = amount > 0 && has_stopped(floor, rise);

  const Amount early = amount_at(floor, rise.from.time_ns + rise.duration_ns() / 3) - first;
  const Amount late = rise.to.amount - amount_at(floor, rise.to.time_ns - rise.duration_ns() / 3);
  const Amount middle = amount - early - late;
  rise.is_steady = !rise.has_stopped && std::min({early, middle, late}) > amount / 10;
  rise.keeps_pace = rise.is_steady && late >= std::max(early, middle) / 2;
  return rise;
}

Rise measured_in(const Series& series, Rise rise) {
  rise.from.amount = amount_at(series, rise.from.time_ns);
  rise.to.amount = std::max(amount_at(series, rise.to.time_ns), rise.from.amount);
  return rise;
}

Nanoseconds knee_ns(const Series& series) {
  const Series floor = floor_of(series);
  const double slope =
      static_cast<double>(floor.back().amount - floor.front().amount) /
      static_cast<double>(std::max<Nanoseconds>(floor.back().time_ns - floor.front().time_ns, 1));
  const auto height = [&](const Sample& sample) {
    return static_cast<double>(sample.amount) - slope * static_cast<double>(sample.time_ns);
  };
  return std::ranges::max_element(floor, {}, height)->time_ns;
}

}  // namespace memstat::explanation
