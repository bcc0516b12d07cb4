#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "report/resident.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::dump {

// A category's id, one of those below, or a path's.
using RowId = std::uint32_t;
enum : RowId {
  kUnexplainedRow = track::NameTable::kCapacity,
  kAllocatorRow,
  kStacksRow,
  kSpareStacksRow,
  kAliasRow,
  kFirstPathRow,
};

// The resident table while it is being added up.
class ResidentRows {
 public:
  Bytes& operator[](RowId row) { return bytes_[row]; }
  // No more than `from` holds, so that the total stays the same and no row is negative.
  void move(RowId from, RowId to, Bytes bytes) {
    bytes = std::min(bytes, bytes_[from]);
    bytes_[from] -= bytes;
    bytes_[to] += bytes;
  }
  Bytes total_bytes() const;

  // Once there are many rows, small files share one for their folder, so that the table stays small.
  RowId row_for_path(std::string_view path, bool is_library, bool deleted, Bytes bytes);
  void count_copy(RowId file) { ++copies_[file]; }

  // Fills in the rows, the remainder and the total.
  void write_to(Resident& resident, std::string_view allocator) const;

 private:
  std::vector<Bytes> bytes_ = std::vector<Bytes>(kFirstPathRow);
  std::map<std::tuple<std::string, bool, bool>, RowId> paths_;
  std::map<RowId, Count> copies_;
};

}  // namespace memstat::dump
