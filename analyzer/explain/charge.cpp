#include "analyzer/explain/charge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/explain/wording.hpp"
#include "report/cgroup_levels.hpp"

namespace memstat::explanation {
namespace {

using Parts = std::map<std::string, Bytes>;

Bytes sum_of(const Parts& parts) {
  Bytes bytes = 0;
  for (const auto& [name, part_bytes] : parts) {
    bytes += part_bytes;
  }
  return bytes;
}

// The figures were read one after another, while memory came and went.
void shrink_to(Parts& parts, Bytes most_bytes) {
  const Bytes bytes = sum_of(parts);
  if (bytes <= most_bytes) return;
  for (auto& [name, part_bytes] : parts) {
    part_bytes = static_cast<Bytes>(static_cast<double>(part_bytes) * static_cast<double>(most_bytes) /
                                    static_cast<double>(bytes));
  }
}

// The pages of a mapped file are the process's own only once it has written to them. Before, they are cache.
Parts parts_of_process(const Resident& resident, Bytes process_bytes) {
  if (resident.rows.empty()) return {{owner::kProcess, process_bytes}};
  Parts parts = {{category::kUnknown, std::max<Bytes>(resident.unexplained_bytes, 0)}};
  Bytes mapped_bytes = 0;
  for (const ResidentRow& row : resident.rows) {
    if (row.kind == RowKind::file || row.kind == RowKind::library ||
        row.name == category::kSharedClassSpace) {
      mapped_bytes += row.bytes;
    } else if (row.kind == RowKind::category) {
      parts[row.name] += row.bytes;
    } else if (row.kind == RowKind::stacks) {
      parts[category::kThread] += row.bytes;
    } else if (row.kind == RowKind::allocator) {
      parts[owner::kAllocator] += row.bytes;
    }
  }
  shrink_to(parts, process_bytes);
  const Bytes written_bytes = std::min(process_bytes - sum_of(parts), mapped_bytes);
  parts[owner::kLibraries] += written_bytes;
  return parts;
}

// A timeline without the parts still tells how much they grew in all.
Bytes growth_outside_rss(const Record& record) {
  const Series series = record.series([](const TimelinePoint& point) -> std::optional<Amount> {
    if (!point.cgroup_charge_bytes || !point.rss_bytes) return std::nullopt;
    return *point.cgroup_charge_bytes - *point.rss_bytes;
  });
  return std::max<Bytes>(series.back().amount - series.front().amount, 0);
}

// Such as the files that an earlier run left in a tmpfs.
std::optional<Finding> large_outside(const Facts& facts, const char* owner, const std::string& what,
                                     Bytes bytes, bool lacks_history) {
  if (!facts.is_near_limit || bytes < first_ceiling_of(facts.last()) / 3) return std::nullopt;
  return Finding{.kind = FindingKind::outside_process,
                 .owner = owner,
                 .bytes = bytes,
                 .levelled = !lacks_history,
                 .summary = fmt::format("{} came to {}, of a limit of {}.", what, format_size(bytes),
                                        format_size(limit_of(facts.last()))),
                 .evidence = {lacks_history ? "This dump does not show whether it grows."
                                            : "It was there from the start."}};
}

}  // namespace

Bytes limit_of(const Snapshot& dump) {
  // Earlier releases wrote limits that no machine could reach.
  constexpr Bytes kUnlimitedBytes = Bytes{1} << 50;
  const Bytes bytes =
      dump.cgroup ? dump.cgroup->limit_bytes.value_or(dump.cgroup->high_bytes.value_or(0)) : 0;
  return bytes < kUnlimitedBytes ? bytes : 0;
}

Bytes first_ceiling_of(const Snapshot& dump) {
  return dump.cgroup ? dump.cgroup->high_bytes.value_or(limit_of(dump)) : 0;
}

bool is_close_to_limit(const Snapshot& dump) {
  if (!dump.cgroup || limit_of(dump) == 0) return false;
  // A threshold is where the user draws that line.
  const int percent = dump.process && dump.process->trigger == Trigger::threshold ? 50 : 80;
  return demand_of(levels_of(*dump.cgroup)) >= first_ceiling_of(dump) / 100 * percent;
}

Bytes demand_of(const CgroupLevels& levels) {
  return levels.unreclaimable_bytes + levels.swap_bytes;
}

Bytes swap_room_bytes(const Cgroup& cgroup) {
  return cgroup.swap_bytes.value_or(0) + cgroup.swap_left_bytes.value_or(0);
}

std::vector<LimitPart> parts_of_charge(const Snapshot& dump) {
  const Cgroup cgroup = dump.cgroup.value_or(Cgroup());
  Parts parts = parts_of_process(dump.resident, cgroup.process_bytes);
  parts[owner::kOtherProcesses] += cgroup.other_processes_bytes;
  parts[owner::kSharedMemory] += cgroup.shared_memory_bytes;
  parts[owner::kPageCache] += cgroup.page_cache_bytes;
  parts[owner::kKernel] += cgroup.kernel_bytes.value_or(0);
  shrink_to(parts, cgroup.charge_bytes);
  // The kernel charges in batches, ahead of their use.
  const Bytes rest_bytes = cgroup.charge_bytes - sum_of(parts);
  parts[category::kUnknown] += rest_bytes;

  std::vector<LimitPart> list;
  for (const auto& [name, bytes] : parts) {
    if (bytes > 0) list.push_back({name, bytes});
  }
  std::ranges::stable_sort(list, std::greater(), &LimitPart::bytes);
  return list;
}

Bytes touched_heap_bytes(const Snapshot& dump) {
  const Bytes swap_bytes = dump.resident.swap_bytes.value_or(0);
  if (const Category& heap = category_in(dump, category::kJavaHeap); !heap.name.empty()) {
    if (dump.resident.rows.empty()) return heap.committed_bytes;
    return std::min(heap.committed_bytes, resident_bytes(dump, RowKind::category, {heap.name}) + swap_bytes);
  }
  // Where the JVM is all one category, its heap is most of what it maps.
  const Bytes mapped_bytes = resident_bytes(dump, RowKind::category, {category::kJvm}) + swap_bytes -
                             category_in(dump, category::kJvm).malloc.bytes;
  return std::clamp<Bytes>(mapped_bytes, 0, dump.jvm_sizing.value_or(JvmSizing()).max_heap_bytes);
}

Bytes limit_for(Bytes demand_bytes) {
  const Bytes step_bytes = demand_bytes < kGB / 2 ? 16 * kMB : 128 * kMB;
  return (demand_bytes + demand_bytes / 9 + step_bytes - 1) / step_bytes * step_bytes;
}

Series series_of_levels(const Facts& facts, const LevelOf& level_of) {
  const Record& record = facts.record;
  std::map<Nanoseconds, Bytes> levels;
  for (const TimelinePoint& point : record.points()) {
    if (point.cgroup) levels[point.time_ns] = level_of(*point.cgroup);
  }
  for (const Snapshot& dump : record.dumps()) {
    if (dump.cgroup) levels[record.time_of(dump)] = level_of(levels_of(*dump.cgroup));
  }
  Series series;
  for (const auto& [time_ns, bytes] : levels) {
    series.push_back({time_ns, bytes});
  }
  return series.empty() ? Series{{record.end_ns(), 0}} : series;
}

std::optional<Finding> growth_outside(const Facts& facts, const char* owner, const std::string& what,
                                      const LevelOf& level_of) {
  const std::optional<Cgroup>& cgroup = facts.last().cgroup;
  if (!cgroup) return std::nullopt;
  const bool is_ours = cgroup->other_processes_bytes <= cgroup->process_bytes / 4;
  if (!facts.is_near_limit && !is_ours) return std::nullopt;

  Series series = series_of_levels(facts, level_of);
  const bool is_bound = series.size() == 1;
  if (is_bound) {
    const Bytes before_bytes = std::max<Bytes>(series.back().amount - growth_outside_rss(facts.record), 0);
    series.insert(series.begin(), {facts.record.start_ns(), before_bytes});
  }
  const Bytes limit_bytes = limit_of(facts.last());
  Bytes least_bytes = std::max(64 * kMB, std::min(cgroup->charge_bytes / 10, facts.record.size_bytes() / 2));
  if (limit_bytes > 0) least_bytes = std::min(least_bytes, std::max(8 * kMB, limit_bytes / 10));
  const Rise rise = facts.rise_of(series, least_bytes);
  if (rise.amount() < least_bytes || facts.is_start_up(rise)) {
    return large_outside(facts, owner, what, series.back().amount, is_bound);
  }

  Finding finding = describe_rise(facts, owner, what, rise);
  finding.kind = FindingKind::outside_process;
  if (is_bound) finding.evidence.emplace_back("One dump tells only the most that it can have grown.");
  return finding;
}

std::string describe_files(const FileGroup& files, const char* noun) {
  return fmt::format("{} in {}, such as {}", counted(files.count, noun),
                     files.folder == "*" ? "other folders" : files.folder, files.example);
}

}  // namespace memstat::explanation
