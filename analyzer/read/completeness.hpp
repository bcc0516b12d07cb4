// Nothing marks the end of an NMT report, so only its arithmetic can show that a part is missing.
#pragma once

#include <optional>
#include <string>

#include "report/snapshot.hpp"

namespace memstat {

// Whether the sub-lines account for the category's head line.
bool has_all_parts(const Category& category, Bytes unit_bytes);

struct SumMismatch {
  std::string cause;
  // False for an edited report that holds more than its Total says.
  bool text_is_missing = true;
};

std::optional<SumMismatch> check_sums(const Snapshot& snapshot);

}  // namespace memstat
