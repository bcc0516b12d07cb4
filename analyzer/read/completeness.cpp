#include "analyzer/read/completeness.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "report/units.hpp"

namespace memstat {
namespace {

enum class Column { committed, reserved };

Bytes bytes_in(const auto& amounts, Column column) {
  return column == Column::committed ? amounts.committed_bytes : amounts.reserved_bytes;
}

Bytes sum_of_parts(const Category& category, Column column) {
  return category.malloc.bytes + category.arena.bytes + bytes_in(category.mmap, column) +
         bytes_in(category.stack, column) + category.tracking_overhead_bytes;
}

// A head and up to four lines are each rounded by half a unit at most.
Bytes rounding_of_parts(Bytes unit_bytes) {
  return unit_bytes == 1 ? 0 : 2 * unit_bytes;
}

// How far the categories of a whole report can be from its Total.
Bytes rounding_of_categories(const Snapshot& snapshot) {
  // A running JVM's counters are copied one after another.
  if (snapshot.unit_bytes == 1) return 512;
  // Each amount is rounded on its own, which costs 0.29 units in standard deviation. Categories under half a
  // unit are omitted, and at the coarse scales that is most of them.
  const Bytes omitted_units = snapshot.unit_bytes == kKB ? 3 : 6;
  return (omitted_units + static_cast<Bytes>(snapshot.categories.size()) / 4) * snapshot.unit_bytes;
}

// One column of a report: its sizes or, given a baseline, its changes.
class Sums {
 public:
  Sums(const Snapshot& snapshot, const Snapshot* baseline, Column column, Bytes slack_bytes)
      : snapshot_(snapshot), baseline_(baseline), column_(column), slack_bytes_(slack_bytes) {}

  std::optional<SumMismatch> check_total() const {
    const Bytes total = figure([&](const Snapshot& one) { return bytes_in(one.total, column_); });
    const Bytes sum = figure([&](const Snapshot& one) {
      Bytes bytes = 0;
      for (const Category& category : one.categories) {
        bytes += bytes_in(category, column_);
      }
      return bytes;
    });
    if (std::abs(total - sum) <= rounding_of_categories(snapshot_) + slack_bytes_) return std::nullopt;
    return SumMismatch{fmt::format("the categories{} add up to {}, but Total has {}",
                                   baseline_ != nullptr ? "' changes" : "", named(sum), text(total))};
  }

  std::optional<SumMismatch> check_category(std::size_t index) const {
    const Bytes head = figure([&](const Snapshot& one) { return bytes_in(one.categories[index], column_); });
    const Bytes sum =
        figure([&](const Snapshot& one) { return sum_of_parts(one.categories[index], column_); });
    if (std::abs(head - sum) <= rounding_of_parts(snapshot_.unit_bytes) + slack_bytes_) return std::nullopt;
    const std::string& name = snapshot_.categories[index].name;
    return SumMismatch{fmt::format("the {} under {} add up to {} than {}: {}, against {}",
                                   baseline_ != nullptr ? "changes" : "lines", name,
                                   sum < head ? "less" : "more", name, named(sum), text(head)),
                       index, baseline_ == nullptr && sum > head};
  }

 private:
  Bytes figure(const std::function<Bytes(const Snapshot&)>& of) const {
    return of(snapshot_) - (baseline_ != nullptr ? of(*baseline_) : 0);
  }

  std::string text(Bytes bytes) const {
    if (baseline_ != nullptr && bytes == 0) return "none";
    return (baseline_ != nullptr && bytes > 0 ? "+" : "") + format_in_scale(bytes, snapshot_.unit_bytes);
  }

  std::string named(Bytes bytes) const {
    return text(bytes) + (column_ == Column::committed ? " committed" : " reserved");
  }

  const Snapshot& snapshot_;
  const Snapshot* baseline_;
  Column column_;
  Bytes slack_bytes_;
};

// The JVM works out a block's waste as what is committed, less what is used or free.
std::optional<SumMismatch> check_metaspace(const Snapshot& snapshot, Bytes slack_bytes) {
  for (std::size_t index = 0; index < snapshot.categories.size(); ++index) {
    const Category& category = snapshot.categories[index];
    for (const std::optional<MetaspaceUsage>& usage : {category.metadata, category.class_space}) {
      if (!usage) continue;
      const Bytes sum = usage->used_bytes + usage->free_bytes.value_or(0) + usage->waste_bytes;
      if (std::abs(sum - usage->committed_bytes) > rounding_of_parts(snapshot.unit_bytes) + slack_bytes)
        return SumMismatch{"the used, free and waste lines under Class do not add up", index, true};
    }
  }
  return std::nullopt;
}

bool has_parts(const Category& category) {
  return sum_of_parts(category, Column::reserved) > 0;
}

}  // namespace

bool has_all_parts(const Category& category, Bytes unit_bytes) {
  return sum_of_parts(category, Column::reserved) + rounding_of_parts(unit_bytes) >= category.reserved_bytes;
}

std::optional<SumMismatch> check_sums(const Snapshot& snapshot, const Snapshot* baseline, Bytes slack_bytes) {
  const std::vector<Category>& categories = snapshot.categories;
  if (categories.empty()) return SumMismatch{"the report has no categories"};
  std::vector<Sums> all{{snapshot, nullptr, Column::committed, slack_bytes},
                        {snapshot, nullptr, Column::reserved, slack_bytes}};
  if (baseline != nullptr && baseline->categories.size() == categories.size()) {
    all.emplace_back(snapshot, baseline, Column::committed, slack_bytes);
    all.emplace_back(snapshot, baseline, Column::reserved, slack_bytes);
  }
  for (const Sums& sums : all) {
    if (std::optional<SumMismatch> mismatch = sums.check_total()) return mismatch;
  }

  // Head lines alone, as grep leaves them, are a report too.
  if (std::ranges::none_of(categories, has_parts)) return std::nullopt;
  std::optional<SumMismatch> excess;
  for (const Sums& sums : all) {
    for (std::size_t index = 0; index < categories.size(); ++index) {
      std::optional<SumMismatch> mismatch = sums.check_category(index);
      if (mismatch && !mismatch->heads_are_confirmed) return mismatch;
      if (!excess) excess = std::move(mismatch);
    }
  }
  // A last category that is too small for the sums to miss its lines still shows where the text was cut.
  const Category& last = categories.back();
  if (snapshot.unit_bytes <= kKB && last.reserved_bytes > slack_bytes && !has_parts(last)) {
    return SumMismatch{fmt::format("the lines under {} are missing", last.name), categories.size() - 1};
  }
  return excess || snapshot.source != Source::nmt ? excess : check_metaspace(snapshot, slack_bytes);
}

}  // namespace memstat
