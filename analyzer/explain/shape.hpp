// What a series of sizes did. None of these takes an empty one.
#pragma once

#include "analyzer/explain/record.hpp"

namespace memstat::explanation {

struct Fall {
  Sample from;
  Sample to;
  Bytes bytes() const { return from.bytes - to.bytes; }
};

Fall largest_fall(const Series& series);

// The last low after a fall of at least half the largest one. The last sample where the series never falls.
Sample last_trough(const Series& series);

// The part from the last sample that is not after `from_ns`, up to `until_ns`.
Series between(const Series& series, Nanoseconds from_ns, Nanoseconds until_ns);

struct Rise {
  Sample from;
  Sample to;
  // Where nearly all of it was over.
  Nanoseconds done_ns = 0;
  // Each third of the time had a fair share, up to the end.
  bool is_steady = false;
  Bytes bytes() const { return to.bytes - from.bytes; }
};

// The growth that was never given back. `from` is the sample at which it began.
Rise lasting_rise(Series series);

}  // namespace memstat::explanation
