#include "analyzer/read/completeness.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/units.hpp"

namespace memstat {
namespace {

Bytes reserved_by_parts(const Category& category) {
  return category.malloc.bytes + category.arena.bytes + category.mmap.reserved_bytes +
         category.stack.reserved_bytes + category.tracking_overhead_bytes;
}

// How far the categories of a whole report can be from its Total.
Bytes tolerance_bytes(const Snapshot& snapshot) {
  // A running JVM's counters are copied one after another.
  if (snapshot.unit_bytes == 1) return 512;
  // Each amount is rounded on its own, which costs 0.29 units in standard deviation. Categories under half a
  // unit are omitted, and at the coarse scales that is most of them.
  const Bytes omitted_units = snapshot.unit_bytes == kKB ? 3 : 6;
  return (omitted_units + static_cast<Bytes>(snapshot.categories.size()) / 4) * snapshot.unit_bytes;
}

bool last_category_is_cut(const Snapshot& snapshot) {
  const Category& last = snapshot.categories.back();
  // Head lines alone, as grep leaves them, are a report too.
  const bool heads_only = snapshot.categories.size() == 1 || reserved_by_parts(snapshot.categories[0]) == 0;
  if (heads_only) return false;
  const bool has_no_part =
      snapshot.unit_bytes <= kKB && last.reserved_bytes > 0 && reserved_by_parts(last) == 0;
  return has_no_part || !has_all_parts(last, snapshot.unit_bytes);
}

}  // namespace

bool has_all_parts(const Category& category, Bytes unit_bytes) {
  const Bytes rounding_bytes = unit_bytes == 1 ? 0 : 2 * unit_bytes;
  return reserved_by_parts(category) + rounding_bytes >= category.reserved_bytes;
}

std::optional<SumMismatch> check_sums(const Snapshot& snapshot) {
  if (snapshot.categories.empty()) return SumMismatch{"the report has no categories"};
  std::optional<SumMismatch> excess;
  for (const bool committed : {true, false}) {
    const Bytes total = committed ? snapshot.total.committed_bytes : snapshot.total.reserved_bytes;
    Bytes sum = 0;
    for (const Category& category : snapshot.categories) {
      sum += committed ? category.committed_bytes : category.reserved_bytes;
    }
    if (std::abs(total - sum) <= tolerance_bytes(snapshot)) continue;
    SumMismatch mismatch{
        fmt::format("the categories add up to {}={}, but Total has {}", committed ? "committed" : "reserved",
                    format_in_scale(sum, snapshot.unit_bytes), format_in_scale(total, snapshot.unit_bytes))};
    // A Total that has lost a digit is a tenth of the sum.
    mismatch.text_is_missing = sum < total || sum / 8 > total;
    if (mismatch.text_is_missing) return mismatch;
    if (!excess) excess = mismatch;
  }
  if (last_category_is_cut(snapshot)) {
    return SumMismatch{fmt::format("the lines under {} are missing", snapshot.categories.back().name)};
  }
  return excess;
}

}  // namespace memstat
