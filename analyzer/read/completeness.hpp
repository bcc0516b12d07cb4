// Checks a reading against the report's own arithmetic: lines add up to their category, categories to Total,
// and changes likewise. Nothing else shows that a part is missing or was misread.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "report/snapshot.hpp"

namespace memstat {

// Whether the sub-lines account for the category's head line.
bool has_all_parts(const Category& category, Bytes unit_bytes);

struct SumMismatch {
  std::string cause;
  // The index of the category whose lines are at fault.
  std::optional<std::size_t> category;
  // Its lines are at odds, but all head lines add up to Total, so no category is missing or misread.
  bool heads_are_confirmed = false;
};

// `baseline` is the other moment of a diff, or null. `slack_bytes` is allowed on top of the JVM's rounding.
std::optional<SumMismatch> check_sums(const Snapshot& snapshot, const Snapshot* baseline, Bytes slack_bytes);

}  // namespace memstat
