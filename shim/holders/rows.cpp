#include "shim/holders/rows.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

namespace memstat::holders {
namespace {

// The rest are summed by state and category.
constexpr std::size_t kMostRows = 200;

struct Sum {
  Bytes bytes = 0;
  Count count = 0;
  Bytes shared_bytes = 0;
};

// Classes of different loaders can have one name, and so can paths through them.
void add_to_rows(const Holder& row, std::vector<Holder>& rows) {
  const auto key = [](const Holder& each) {
    return std::tie(each.state, each.category, each.holder, each.path);
  };
  const auto same = std::ranges::find_if(rows, [&](const Holder& each) { return key(each) == key(row); });
  if (same == rows.end()) return rows.push_back(row);
  same->bytes += row.bytes;
  same->count += row.count;
  same->shared_bytes += row.shared_bytes;
  std::ranges::transform(same->entries, row.entries, same->entries.begin(), std::plus<>());
}

}  // namespace

std::vector<Holder> sum_rows(BlockTable& table, std::span<const Holder> holders, Source& source,
                             HolderSearch& search) {
  const Holder lost{.state = BlockState::lost};
  using Key = std::pair<const Holder*, std::uint8_t>;
  std::map<Key, Sum> sums;
  for (const Block& block : table.blocks()) {
    if (block.origin == Origin::jvm || (block.is_gone && block.evidence == Evidence::none)) continue;
    const Holder* verdict = !block.is_unclaimed() ? &holders[block.holder] : search.partial ? nullptr : &lost;
    const Allocation allocation = table.allocation_of(block);
    const std::uint8_t category = source.settle(allocation, verdict);
    const Bytes bytes = allocation.committed_bytes.value_or(static_cast<Bytes>(allocation.bytes));
    if (verdict == nullptr) {
      search.undecided_bytes += bytes;
      continue;
    }
    Sum& sum = sums[{verdict, category}];
    sum = {sum.bytes + bytes, sum.count + 1, sum.shared_bytes + (block.is_shared ? bytes : 0)};
  }

  std::vector<std::pair<Key, Sum>> largest(sums.begin(), sums.end());
  std::ranges::sort(largest, std::greater<>(), [](const auto& entry) { return entry.second.bytes; });
  std::vector<Holder> rows;
  for (const auto& [key, sum] : largest) {
    Holder row = rows.size() < kMostRows ? *key.first : Holder{.state = key.first->state};
    row.category = source.category_name(key.second);
    row.bytes = sum.bytes;
    row.count = sum.count;
    row.shared_bytes = sum.shared_bytes;
    add_to_rows(row, rows);
  }
  std::ranges::sort(rows, std::greater<>(), &Holder::bytes);
  return rows;
}

}  // namespace memstat::holders
