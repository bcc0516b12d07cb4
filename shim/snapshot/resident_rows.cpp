#include "shim/snapshot/resident_rows.hpp"

#include <algorithm>
#include <numeric>

#include "report/units.hpp"

namespace memstat::dump {
namespace {

constexpr std::size_t kRowsBeforeFolders = 500;
constexpr std::size_t kRowsBeforeOneForAll = 1000;
constexpr Bytes kLargeFileBytes = 16 * kMB;

}  // namespace

Bytes ResidentRows::total_bytes() const {
  return std::accumulate(bytes_.begin(), bytes_.end(), Bytes{0});
}

RowId ResidentRows::row_for_path(std::string_view path, bool is_library, bool deleted, Bytes bytes) {
  std::tuple key{std::string(path), is_library, deleted};
  const auto give_way = [&](std::size_t row_count, std::string_view folder) {
    if (paths_.size() < row_count || is_library || bytes >= kLargeFileBytes || paths_.contains(key)) return;
    std::get<0>(key) = std::string(folder) + "*";
  };
  give_way(kRowsBeforeFolders, path.substr(0, path.rfind('/') + 1));
  give_way(kRowsBeforeOneForAll, "");
  const auto [entry, is_new] = paths_.try_emplace(std::move(key), bytes_.size());
  if (is_new) bytes_.push_back(0);
  return entry->second;
}

void ResidentRows::write_to(Resident& resident, std::string_view allocator) const {
  const auto add = [&](RowId row, RowKind kind, std::string_view name, bool deleted = false) {
    if (bytes_[row] > 0) resident.rows.push_back({kind, std::string(name), bytes_[row], deleted});
  };
  for (RowId id = 0; id < track::category_names.size(); ++id) {
    add(id, RowKind::category, track::category_names[id]);
  }
  add(kAllocatorRow, RowKind::allocator, "freed, but held by " + std::string(allocator));
  add(kStacksRow, RowKind::stacks, "live threads");
  add(kSpareStacksRow, RowKind::stacks, "ended and internal threads");
  add(kAliasRow, RowKind::alias, "Java Heap pages that RSS counts more than once");
  for (const auto& [key, row] : paths_) {
    const auto& [path, is_library, deleted] = key;
    add(row, is_library ? RowKind::library : RowKind::file, path, deleted);
    // A row for a folder stands for different files.
    const auto copies = copies_.find(row);
    if (bytes_[row] > 0 && copies != copies_.end() && copies->second > 1 && !path.ends_with('*')) {
      resident.rows.back().copies = copies->second;
    }
  }
  std::ranges::stable_sort(resident.rows, std::greater(), &ResidentRow::bytes);
  resident.unexplained_bytes = bytes_[kUnexplainedRow];
  resident.rss_bytes = total_bytes();
}

}  // namespace memstat::dump
