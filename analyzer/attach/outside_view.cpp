#include "analyzer/attach/outside_view.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <sstream>

#include "report/strings.hpp"

namespace memstat {
namespace {

constexpr Bytes kKilobyte = 1024;

struct Mapping {
  AddressRange range;
  bool is_accessible = false;
  std::string name;
  Bytes resident_bytes = 0;
};

std::vector<Mapping> read_mappings(const ProcFolder& process) {
  std::vector<Mapping> mappings;
  std::ifstream smaps(process / "smaps");
  for (std::string line; std::getline(smaps, line);) {
    if (line.starts_with("Rss:") && !mappings.empty()) {
      mappings.back().resident_bytes = std::stoll(line.substr(line.find(' '))) * kKilobyte;
    } else if (line.find(':') > line.find(' ')) {
      Mapping& mapping = mappings.emplace_back();
      std::istringstream fields(line);
      std::string protection;
      std::string skipped;
      char dash = 0;
      fields >> std::hex >> mapping.range.start >> dash >> mapping.range.end >> protection >> skipped >>
          skipped >> skipped;
      std::getline(fields >> std::ws, mapping.name);
      mapping.is_accessible = !protection.starts_with("---");
    }
  }
  return mappings;
}

// glibc reserves each heap of an arena at a multiple of its size, and opens it from the start.
bool looks_like_arena(const Mapping& mapping, const Mapping& next) {
  constexpr std::uint64_t kHeapBytes = 64 << 20;
  const bool has_reserve = next.range.start == mapping.range.end && !next.is_accessible;
  const std::uint64_t size = (has_reserve ? next : mapping).range.end - mapping.range.start;
  return mapping.range.start % kHeapBytes == 0 && size == kHeapBytes;
}

ResidentRow row_of(const Mapping& mapping, const Mapping& next) {
  constexpr std::string_view kDeleted = " (deleted)";
  std::string_view name = mapping.name;
  if (name == "[heap]" || (name.empty() && looks_like_arena(mapping, next)))
    return {.name = "Shaped like malloc's heaps, used or free"};
  if (!name.starts_with('/')) return {.name = "Other anonymous memory, with any Java heap"};
  const bool deleted = name.ends_with(kDeleted);
  if (deleted) name.remove_suffix(kDeleted.size());
  const bool is_library = name.ends_with(".so") || name.find(".so.") != std::string_view::npos;
  return {
      .kind = is_library ? RowKind::library : RowKind::file, .name = std::string(name), .deleted = deleted};
}

Resident read_resident(const ProcFolder& process) {
  const std::vector<Mapping> mappings = read_mappings(process);
  Resident resident{.mapping_count = std::ssize(mappings)};
  std::map<std::string, ResidentRow> rows;
  for (std::size_t index = 0; index < mappings.size(); ++index) {
    const Mapping& mapping = mappings[index];
    if (mapping.resident_bytes == 0) continue;
    const ResidentRow row = row_of(mapping, mappings[std::min(index + 1, mappings.size() - 1)]);
    rows.try_emplace(row.name, row).first->second.bytes += mapping.resident_bytes;
    resident.rss_bytes += mapping.resident_bytes;
  }
  for (const auto& [name, row] : rows) {
    resident.rows.push_back(row);
  }
  std::ranges::stable_sort(resident.rows, std::greater(), &ResidentRow::bytes);
  if (const std::string swap = process.status("VmSwap:"); !swap.empty())
    resident.swap_bytes = std::stoll(swap) * kKilobyte;
  return resident;
}

}  // namespace

Snapshot view_from_outside(const ProcFolder& process) {
  const Nanoseconds age_ns = process.age().count();
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  Snapshot view;
  view.process = {.pid = process.pid(),
                  .host = std::string(trim(read_whole("/proc/sys/kernel/hostname"))),
                  .program = process.status("Name:"),
                  .start_unix_ns = now.count() - age_ns,
                  .time_ns = age_ns,
                  .trigger = Trigger::query};
  view.incomplete = true;
  view.resident = read_resident(process);
  process.check_alive();
  return view;
}

}  // namespace memstat
