#include "analyzer/explain/shape.hpp"

#include <algorithm>

namespace memstat::explanation {
namespace {

Bytes bytes_at(const Series& series, Nanoseconds time_ns) {
  return between(series, time_ns, time_ns).front().bytes;
}

}  // namespace

Fall largest_fall(const Series& series) {
  Fall largest{series.front(), series.front()};
  Sample high = series.front();
  for (const Sample& sample : series) {
    if (sample.bytes >= high.bytes) high = sample;
    if (high.bytes - sample.bytes > largest.bytes()) largest = {high, sample};
  }
  return largest;
}

Sample last_trough(const Series& series) {
  const Bytes depth_bytes = std::max<Bytes>(largest_fall(series).bytes() / 2, 1);
  std::optional<Sample> trough;
  // The highest since the last trough.
  Bytes high_bytes = 0;
  for (const Sample& sample : series) {
    if (high_bytes - sample.bytes >= depth_bytes || (trough && sample.bytes <= trough->bytes)) {
      trough = sample;
      high_bytes = 0;
    }
    high_bytes = std::max(high_bytes, sample.bytes);
  }
  return trough.value_or(series.back());
}

Series between(const Series& series, Nanoseconds from_ns, Nanoseconds until_ns) {
  auto first = std::ranges::upper_bound(series, from_ns, {}, &Sample::time_ns);
  if (first != series.begin()) --first;
  return {first, std::max(first + 1, std::ranges::upper_bound(series, until_ns, {}, &Sample::time_ns))};
}

Rise lasting_rise(Series series) {
  // Each sample becomes the least that the series is from there on.
  const Bytes first_bytes = series.front().bytes;
  Bytes floor_bytes = series.back().bytes;
  for (std::size_t index = series.size(); index-- > 0;) {
    floor_bytes = std::min(floor_bytes, series[index].bytes);
    series[index].bytes = std::max(floor_bytes, first_bytes);
  }
  const Bytes bytes = series.back().bytes - first_bytes;
  const auto first_above = [&](Bytes level_bytes) {
    return std::min(std::ranges::upper_bound(series, level_bytes, {}, &Sample::bytes), series.end() - 1);
  };
  const auto begun = std::max(first_above(first_bytes + bytes / 100) - series.begin(), 1L) - 1;
  Rise rise{.from = {series[begun].time_ns, first_bytes},
            .to = series.back(),
            .done_ns = first_above(series.back().bytes - bytes / 20)->time_ns};

  const Nanoseconds third_ns = (rise.to.time_ns - rise.from.time_ns) / 3;
  const Bytes early_bytes = bytes_at(series, rise.from.time_ns + third_ns);
  const Bytes late_bytes = bytes_at(series, rise.to.time_ns - third_ns);
  rise.is_steady = std::min({early_bytes - first_bytes, late_bytes - early_bytes,
                             rise.to.bytes - late_bytes}) > bytes / 10;
  return rise;
}

}  // namespace memstat::explanation
