#include "analyzer/live/top_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analyzer/explain/charge.hpp"
#include "report/printable.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

constexpr std::string_view kColumns = "{:<22} {:>8} {:>8} {:>11} {:>9} {:>8} {:>8}";

// The parts peak at different times, so their peaks do not add up. This much was certainly in use at one
// time.
Bytes certain_peak(const Category& category) {
  return std::max({category.malloc.peak_bytes.value_or(0), category.arena.peak_bytes.value_or(0),
                   category.mmap.peak_bytes.value_or(0), category.stack.peak_bytes.value_or(0)});
}

Bytes certain_peak(const Snapshot& snapshot) {
  return std::max(snapshot.total_malloc.value_or(Blocks()).peak_bytes.value_or(0),
                  snapshot.total_mmap.value_or(Space()).peak_bytes.value_or(0));
}

// Empty where no row is the category's. The pages of mapped files are listed by path.
std::optional<Bytes> resident_bytes_of(const std::string& name, const Resident& resident) {
  std::optional<Bytes> bytes;
  for (const ResidentRow& row : resident.rows) {
    const bool is_stack = row.kind == RowKind::stacks && name == category::kThread;
    if (is_stack || (row.kind == RowKind::category && row.name == name))
      bytes = bytes.value_or(0) + row.bytes;
  }
  return bytes;
}

std::vector<std::string> summarise(const Snapshot& snapshot, const ProcessInfo& process) {
  std::string memory = "reserved " + format_size(snapshot.total.reserved_bytes);
  if (snapshot.resident.rss_bytes > 0) memory += ", resident " + format_size(snapshot.resident.rss_bytes);
  if (const Bytes limit_bytes = explanation::limit_of(snapshot); snapshot.cgroup && limit_bytes > 0) {
    const Bytes charge_bytes = snapshot.cgroup->charge_bytes;
    memory += fmt::format(", cgroup {} of {} ({}%)", format_size(charge_bytes), format_size(limit_bytes),
                          100 * charge_bytes / limit_bytes);
  }
  if (snapshot.incomplete) memory += ", INCOMPLETE";
  return {fmt::format("{} {}, pid {}, up {}", format_utc(unix_time_ns(process)), printable(process.program),
                      process.pid, format_duration(process.time_ns)),
          memory};
}

}  // namespace

void TopTable::update(Row& row, Bytes current_bytes, Bytes peak_bytes, Nanoseconds now_ns) const {
  if (!previous_ns_) {
    row.first_bytes = current_bytes;
  } else if (now_ns > *previous_ns_) {
    double seconds = static_cast<double>(now_ns - *previous_ns_) / 1e9;
    row.bytes_per_second = std::llround(static_cast<double>(current_bytes - row.current_bytes) / seconds);
  }
  row.current_bytes = current_bytes;
  row.peak_bytes = std::max({row.peak_bytes, peak_bytes, current_bytes});
}

void TopTable::add_sample(const Snapshot& snapshot) {
  ProcessInfo process = snapshot.process.value_or(ProcessInfo());
  std::map<std::string, Category> present;
  // One that has gone is now at zero.
  for (const auto& [name, row] : categories_) {
    present[name] = {};
  }
  for (const Category& category : snapshot.categories) {
    present[category.name] = category;
  }

  total_.blocks = 0;
  for (const auto& [name, category] : present) {
    Row& row = categories_[name];
    row.name = printable(name);
    row.blocks = category.malloc.count;
    total_.blocks += row.blocks;
    if (!snapshot.resident.rows.empty()) row.resident_bytes = resident_bytes_of(name, snapshot.resident);
    update(row, category.committed_bytes, certain_peak(category), process.time_ns);
  }
  update(total_, snapshot.total.committed_bytes, certain_peak(snapshot), process.time_ns);
  if (snapshot.resident.rss_bytes > 0) total_.resident_bytes = snapshot.resident.rss_bytes;
  previous_ns_ = process.time_ns;
  summary_ = summarise(snapshot, process);
}

std::string TopTable::line(const Row& row) {
  return fmt::format(kColumns, row.name, format_size(row.current_bytes), format_size(row.peak_bytes),
                     row.bytes_per_second ? format_size_change(*row.bytes_per_second) + "/s" : "-",
                     format_size_change(row.current_bytes - row.first_bytes), row.blocks,
                     row.resident_bytes ? format_size(*row.resident_bytes) : "-");
}

std::vector<std::string> TopTable::rows(std::string_view order) const {
  auto weight = [order](const Row* row) {
    if (order == "peak") return std::pair(row->peak_bytes, row->current_bytes);
    if (order == "rate") return std::pair(row->bytes_per_second.value_or(0), row->current_bytes);
    if (order == "growth") return std::pair(row->current_bytes - row->first_bytes, row->current_bytes);
    if (order == "blocks") return std::pair(row->blocks, row->current_bytes);
    return std::pair(row->current_bytes, row->peak_bytes);
  };
  std::vector<const Row*> sorted;
  for (const auto& [name, row] : categories_) {
    if (row.peak_bytes > 0) sorted.push_back(&row);
  }
  if (order != "name") std::ranges::stable_sort(sorted, std::greater(), weight);

  std::vector lines{
      fmt::format(kColumns, "CATEGORY", "CURRENT", "PEAK", "RATE", "GROWTH", "BLOCKS", "RESIDENT"),
      line(total_)};
  std::ranges::transform(sorted, std::back_inserter(lines), [](const Row* row) { return line(*row); });
  return lines;
}

}  // namespace memstat
