// What the cgroup is charged besides this process.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "report/units.hpp"

namespace memstat::explanation {
namespace {

constexpr Bytes kLeastBytes = 64 * kMB;

struct Part {
  const char* owner;
  const char* subject;
  Bytes before_bytes;
  Bytes bytes;
  bool matters;
  const char* advice;
};

// A single dump has the parts only as they are now. Its timeline tells how much they grew in all.
Bytes growth_on_timeline(const Record& record) {
  std::optional<Bytes> first_bytes;
  Bytes last_bytes = 0;
  for (const TimelinePoint& point : record.points()) {
    if (!point.cgroup_charge_bytes || !point.rss_bytes) continue;
    last_bytes = *point.cgroup_charge_bytes - *point.rss_bytes;
    first_bytes = first_bytes.value_or(last_bytes);
  }
  return last_bytes - first_bytes.value_or(0);
}

std::string describe_charge(const Cgroup& cgroup) {
  const Bytes limit_bytes = cgroup.limit_bytes.value_or(0);
  return fmt::format("The cgroup is charged {}{}, and this process's share is {}.",
                     format_size(cgroup.charge_bytes),
                     limit_bytes > 0 ? " of its limit of " + format_size(limit_bytes) : "",
                     format_size(cgroup.process_bytes));
}

}  // namespace

std::vector<Finding> rules::outside(const Facts& facts) {
  const Record& record = facts.record;
  std::vector<Finding> findings;
  const std::optional<Cgroup>& last = record.last().cgroup;
  if (!last) return {};
  const Cgroup& now = *last;
  const Cgroup before = record.first().cgroup.value_or(Cgroup());
  const Bytes most_bytes = record.first().cgroup ? now.charge_bytes : growth_on_timeline(record);

  // Unrelated processes can share the cgroup. What they are charged for matters only near its limit.
  const bool is_tight = facts.is_near_limit;
  const bool is_ours = now.other_processes_bytes <= now.process_bytes / 4;
  const bool is_full = now.limit_bytes > 0 && now.charge_bytes >= now.limit_bytes.value_or(0) / 10 * 9;
  const Bytes least_bytes = std::max(
      kLeastBytes, std::min(now.limit_bytes.value_or(now.charge_bytes) / 10, record.size_bytes() / 2));
  const std::initializer_list<Part> parts = {
      {"Kernel", "The kernel's memory", before.kernel_bytes.value_or(0), now.kernel_bytes.value_or(0),
       is_tight || is_ours,
       "Look at the slab and sock lines of the cgroup's memory.stat. Looking up many file names that do not "
       "exist fills the dentry cache, and unread sockets hold buffers."},
      {"Shared Memory", "Shared memory and tmpfs", before.shared_memory_bytes, now.shared_memory_bytes,
       is_tight || is_ours,
       "Files in /dev/shm, or in any tmpfs or memory-backed volume, count against the limit until deleted."},
      {"Other Processes", "Other processes", before.other_processes_bytes, now.other_processes_bytes,
       is_tight,
       "List the cgroup's processes: children that never end, probes and debugging shells share the limit."},
      {"Page Cache", "The page cache", before.page_cache_bytes, now.page_cache_bytes, is_full && is_ours,
       "The kernel drops clean cache before it kills, so this is mostly harmless. Alert on the charge "
       "without it."}};
  for (const Part& part : parts) {
    const Bytes bytes = std::min(part.bytes - part.before_bytes, most_bytes);
    if (!part.matters || bytes < least_bytes) continue;
    Finding finding{.kind = FindingKind::outside_process,
                    .owner = part.owner,
                    .bytes = bytes,
                    .summary = fmt::format("{} in the cgroup grew by {}{}, to {}.", part.subject,
                                           record.first().cgroup ? "" : "up to ", format_size(bytes),
                                           format_size(part.bytes)),
                    .evidence = {describe_charge(now)},
                    .advice = {part.advice}};
    if (record.is_timed()) {
      finding.bytes_per_second =
          static_cast<double>(bytes) * kSecondNs / static_cast<double>(record.end_ns() - record.start_ns());
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace memstat::explanation
