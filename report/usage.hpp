// The amounts that a report is made of. An empty optional means "not known", never zero.
#pragma once

#include <cstdint>
#include <optional>

namespace memstat {

// Signed, so that a difference has the same type.
using Bytes = std::int64_t;
using Count = std::int64_t;
// Counted from ProcessInfo::start_unix_ns, unless the name says otherwise.
using Nanoseconds = std::int64_t;

inline constexpr Nanoseconds kSecondNs = 1'000'000'000;
inline constexpr Nanoseconds kMillisecondNs = 1'000'000;

// Blocks from malloc, or HotSpot arenas.
struct Blocks {
  Bytes bytes = 0;
  Count count = 0;
  std::optional<Bytes> peak_bytes;
  // The count at the moment of the peak, which can be below the present one.
  std::optional<Count> peak_count;
  bool operator==(const Blocks&) const = default;
};

// Address space, and the part of it that is backed by memory.
struct Space {
  Bytes reserved_bytes = 0;
  Bytes committed_bytes = 0;
  // The peak of committed_bytes.
  std::optional<Bytes> peak_bytes;
  bool operator==(const Space&) const = default;
};

}  // namespace memstat
