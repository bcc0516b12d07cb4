// What the kernel holds for the process, and what its cgroup is charged.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/usage.hpp"

namespace memstat {

struct ResidentRow {
  // "category", "stacks", "file" (a mapped file), "library" (its code and data), "allocator" (freed but
  // held) or "alias" (pages that RSS counts more than once).
  std::string kind;
  // The category, the path, or a description.
  std::string name;
  Bytes bytes = 0;
  bool deleted = false;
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

struct Cgroup {
  int version = 0;
  std::optional<Bytes> limit_bytes;
  Bytes charge_bytes = 0;
  // The parts of the charge.
  Bytes process_bytes = 0;
  Bytes other_processes_bytes = 0;
  Bytes page_cache_bytes = 0;
  Bytes shared_memory_bytes = 0;
  std::optional<Bytes> kernel_bytes;
  bool operator==(const Cgroup&) const = default;
};

}  // namespace memstat
