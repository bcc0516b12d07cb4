#include "shim/snapshot/timeline.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace memstat::dump {

void Timeline::add(TimelinePoint point) {
  std::vector<Amount> amounts;
  amounts.reserve(point.categories.size());
  for (const CategoryBytes& category : std::exchange(point.categories, {})) {
    const std::size_t index = std::ranges::find(names_, category.name) - names_.begin();
    if (index == names_.size()) names_.push_back(category.name);
    amounts.push_back({index, static_cast<std::uint64_t>(category.bytes), category.blocks.value_or(-1)});
  }
  entries_.push_back({std::move(point), std::move(amounts)});
  if (entries_.size() > kMaxPoints) drop_least_needed();
}

void Timeline::drop_least_needed() {
  const auto highest =
      std::ranges::max_element(entries_, {}, [](const Entry& entry) { return entry.point.rss_bytes; });
  auto dropped = entries_.begin() + 1;
  double least_loss = std::numeric_limits<double>::infinity();
  for (auto entry = entries_.begin() + 1; entry < entries_.end() - kNewestKept; ++entry) {
    const auto gap = static_cast<double>(entry[1].point.time_ns - entry[-1].point.time_ns);
    const auto age = static_cast<double>(entries_.back().point.time_ns - entry->point.time_ns + 1);
    const double loss = gap * gap / age;
    if (entry == highest || loss >= least_loss) continue;
    least_loss = loss;
    dropped = entry;
  }
  entries_.erase(dropped);
}

std::vector<TimelinePoint> Timeline::points() const {
  std::vector<TimelinePoint> points;
  points.reserve(entries_.size() + 1);
  for (const Entry& entry : entries_) {
    std::vector<CategoryBytes>& categories = points.emplace_back(entry.point).categories;
    categories.reserve(entry.amounts.size());
    for (const Amount amount : entry.amounts) {
      categories.push_back({names_[amount.name_index], static_cast<Bytes>(amount.bytes)});
      if (amount.blocks >= 0) categories.back().blocks = amount.blocks;
    }
  }
  return points;
}

}  // namespace memstat::dump
