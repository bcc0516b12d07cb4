// What a series of sizes or counts did. None of these takes an empty one.
#pragma once

#include <cstdint>
#include <vector>

#include "report/usage.hpp"

namespace memstat::explanation {

// Bytes, or a count.
using Amount = std::int64_t;

struct Sample {
  Nanoseconds time_ns = 0;
  Amount amount = 0;
};

// Oldest first.
using Series = std::vector<Sample>;

struct Fall {
  Sample from;
  Sample to;
  Amount amount() const { return from.amount - to.amount; }
};

Fall largest_fall(const Series& series);

// The last low after a fall of at least half the largest one. The last sample where the series never falls.
Sample last_trough(const Series& series);

// The last sample that is not later, or else the first.
Amount amount_at(const Series& series, Nanoseconds time_ns);

// The part from the last sample that is not after `from_ns`, up to `until_ns`.
Series between(const Series& series, Nanoseconds from_ns, Nanoseconds until_ns);

// Growth that was never given back.
struct Rise {
  // The sample at which it began.
  Sample from;
  Sample to;
  // From where a tenth of it was there, to where nearly all of it was.
  Nanoseconds under_way_ns = 0;
  Nanoseconds done_ns = 0;
  // The samples that added anything.
  Count steps = 0;
  // Each third of the time had a tenth of it or more.
  bool is_steady = false;
  // It is steady, and the last third had at least half as much as either other.
  bool keeps_pace = false;
  // It has been flat for too long to be between two steps.
  bool has_stopped = false;

  Amount amount() const { return to.amount - from.amount; }
  Nanoseconds duration_ns() const { return to.time_ns - from.time_ns; }
  Nanoseconds level_ns() const { return to.time_ns - done_ns; }
};

Rise lasting_rise(const Series& series);

// The course of one series with the amounts of another, such as that of threads with their stacks' bytes.
Rise measured_in(const Series& series, Rise rise);

// Where a fast start gives way to the rest: the time at which the lows are furthest above a straight line.
Nanoseconds knee_ns(const Series& series);

}  // namespace memstat::explanation
