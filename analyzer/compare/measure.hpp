// Reads the figure that a limit is about from a snapshot.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "analyzer/compare/budget.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// The report lacks the figure. The message continues a sentence that starts with the report's name.
struct Unmeasurable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The part of a category that differs between identical runs, by up to tens of megabytes.
enum class VolatilePart { none, arenas, mappings, all };
VolatilePart volatile_part(std::string_view category);

// What a steady figure of the category or Total leaves out, such as "its arenas". Empty where that is
// nothing.
std::string describe_volatile(std::string_view category, Measure measure);

// `category` is a name or kTotal. One that the snapshot lacks is at zero. `steady` leaves out the volatile
// parts.
std::int64_t measure_of(const Snapshot& snapshot, std::string_view category, Measure measure, bool steady);

// A report has a peak for each part of a category, and this is their sum: the true peak, or above it.
Bytes peak_of(const Snapshot& snapshot, std::string_view category);

// The largest arena of any compilation, finished or not.
Bytes largest_compilation_bytes(const Snapshot& snapshot);

// "25.1MB" or "1200".
std::string format_amount(std::int64_t amount, Measure measure);

}  // namespace memstat
