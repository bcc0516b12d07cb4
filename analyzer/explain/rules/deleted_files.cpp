// Files that are deleted, but that the process holds open. It needs no cgroup.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

// To delete a scratch file as soon as it is open is sound practice, so a few are no leak.
constexpr Count kManyFiles = 8;
constexpr Bytes kLeastInMemoryBytes = 8 * kMB;
constexpr Bytes kLeastOnDiskBytes = 32 * kMB;

// The largest group's names, with the sums of all.
FileGroup total_of(const Snapshot& dump, bool in_memory) {
  FileGroup total;
  for (const FileGroup& files : dump.deleted_files) {
    if (files.in_memory != in_memory) continue;
    if (total.count == 0) total = {.folder = files.folder, .example = files.example};
    total.count += files.count;
    total.bytes += files.bytes;
  }
  return total;
}

std::optional<Finding> find(const Facts& facts, bool in_memory) {
  const Record& record = facts.record;
  const FileGroup now = total_of(facts.last(), in_memory);
  if (now.bytes < (in_memory ? kLeastInMemoryBytes : kLeastOnDiskBytes)) return std::nullopt;
  const Series series =
      record.series_of_dumps([&](const Snapshot& dump) { return total_of(dump, in_memory).bytes; });
  const Rise rise = facts.rise_of(series, kLeastInMemoryBytes);
  const bool fills_limit = in_memory && facts.is_near_limit && now.bytes >= limit_of(facts.last()) / 10;
  const bool keeps_growing = in_memory && rise.keeps_pace && rise.steps >= 3;
  if (now.count < kManyFiles && !fills_limit && !keeps_growing) return std::nullopt;
  // Files that come and go are at work.
  if (series.size() > 1 && (rise.amount() < now.bytes / 10 || facts.is_start_up(rise))) return std::nullopt;

  const char* owner = in_memory ? owner::kSharedMemory : owner::kDeletedFiles;
  Finding finding{.owner = owner, .bytes = now.bytes};
  if (series.size() > 1) {
    finding = describe_rise(facts, owner, "Their size", rise);
    finding.evidence.push_back(finding.summary);
  }
  finding.kind = FindingKind::outside_process;
  finding.specificity = Specificity::proven;
  finding.summary = fmt::format("This process holds {} open, with {} in all: {}.",
                                counted(now.count, "deleted file"), format_size(now.bytes),
                                now.example.starts_with("memfd:")
                                    ? "made by memfd_create, such as " + now.example
                                    : fmt::format("mostly in {}, such as {}", now.folder, now.example));
  finding.evidence.emplace_back(
      in_memory ? "They are in memory and count against a cgroup's limit, though no folder shows them."
                : "They take up disk and descriptors, and no memory but page cache.");
  finding.advice = {finding.levelled ? "No leak is seen while it stays level."
                                     : "Close each file or channel when it is deleted: its space comes back "
                                       "only with the last descriptor. "
                                       "`ls -l /proc/PID/fd` marks them as deleted."};
  return finding;
}

}  // namespace

std::vector<Finding> rules::deleted_files(const Facts& facts) {
  std::vector<Finding> findings;
  for (const bool in_memory : {true, false}) {
    // Disk must not outrank what is about to get the process killed.
    if (!in_memory && facts.is_near_limit) continue;
    if (std::optional<Finding> finding = find(facts, in_memory)) findings.push_back(std::move(*finding));
  }
  return findings;
}

}  // namespace memstat::explanation
