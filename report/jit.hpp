// Compilations, compiler queues and Shenandoah's heap regions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/usage.hpp"

namespace memstat {

struct Compilation {
  std::int64_t compile_id = 0;
  // "C1" or "C2".
  std::string compiler;
  // As "java.lang.String::indexOf(II)I".
  std::string method;
  int tier = 0;
  bool osr = false;
  std::string thread;
  std::int64_t thread_id = 0;
  Nanoseconds start_ns = 0;
  Nanoseconds duration_ns = 0;
  Bytes peak_arena_bytes = 0;
  // The present size of a compilation that is still running.
  std::optional<Bytes> arena_bytes;
  bool operator==(const Compilation&) const = default;
};

struct CompilerTotals {
  std::string compiler;
  Count compilations = 0;
  Nanoseconds duration_ns = 0;
  Bytes sum_of_peaks_bytes = 0;
  Bytes largest_peak_bytes = 0;
  bool operator==(const CompilerTotals&) const = default;
};

struct CompilerQueue {
  std::string compiler;
  Count queue_size = 0;
  Count peak_queue_size = 0;
  Count total_added = 0;
  Count total_removed = 0;
  // Since the previous dump, or the start.
  Count added = 0;
  Count removed = 0;
  double added_per_second = 0;
  double removed_per_second = 0;
  Count compiler_threads = 0;
  // All but queue_size and compiler_threads are estimates.
  bool estimated = false;
  bool operator==(const CompilerQueue&) const = default;
};

struct HeapRegion {
  std::int64_t index = 0;
  // As JFR spells it: "Regular", "Empty Committed", ...
  std::string state;
  std::uint64_t start = 0;
  Bytes used_bytes = 0;
  bool operator==(const HeapRegion&) const = default;
};

struct RegionChange {
  // Counts from 1 in a process, so that overlapping dumps can be merged.
  Count sequence = 0;
  Nanoseconds time_ns = 0;
  std::int64_t index = 0;
  std::uint64_t start = 0;
  Bytes used_bytes = 0;
  std::string from;
  std::string to;
  // Filled in between two polls, not seen.
  bool inferred = false;
  bool operator==(const RegionChange&) const = default;
};

}  // namespace memstat
