// What the kernel holds for the process.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "report/usage.hpp"

namespace memstat {

enum class RowKind {
  other,
  category,
  stacks,
  // A mapped file.
  file,
  // Its code and data.
  library,
  // Freed, but held.
  allocator,
  // Pages that RSS counts more than once.
  alias,
};
constexpr auto names_of(RowKind) {
  return std::array{"other", "category", "stacks", "file", "library", "allocator", "alias"};
}

struct ResidentRow {
  RowKind kind = RowKind::other;
  // The category, the path, or a description.
  std::string name;
  Bytes bytes = 0;
  bool deleted = false;
  // How many times the file is mapped from its start, where that is more than once.
  std::optional<Count> copies;
  bool operator==(const ResidentRow&) const = default;
};

// The rows and unexplained_bytes add up to rss_bytes. All is zero where the kernel could not be asked.
struct Resident {
  Bytes rss_bytes = 0;
  Bytes unexplained_bytes = 0;
  // Largest first.
  std::vector<ResidentRow> rows;
  std::optional<Bytes> swap_bytes;
  // "always", "madvise" or "never".
  std::optional<std::string> transparent_huge_pages;
  std::optional<Count> mapping_count;
  std::optional<Count> mapping_limit;
  // "glibc", "jemalloc", ...
  std::optional<std::string> allocator;
  std::optional<Count> allocator_arenas;
  bool operator==(const Resident&) const = default;
};

}  // namespace memstat
