// Memory that was freed: only after a collection, only as far as the allocator, or after a peak.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/evidence.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/shape.hpp"
#include "report/units.hpp"

namespace memstat::explanation {
namespace {

constexpr Bytes kLeastBytes = 32 * kMB;
// What the compilers of a healthy JVM take and give back as it warms up.
constexpr Bytes kCompilerBytes = 64 * kMB;
// Worth knowing in a process of any size.
constexpr Bytes kLargeBytes = 512 * kMB;

struct Peak {
  Subject subject;
  std::string owner;
  // How far the subject is below it now.
  Bytes freed_bytes = 0;
  Bytes now_bytes = 0;
  std::optional<Nanoseconds> time_ns;
};

// The counters' peaks are exact. The series knows of stacks too, and of reports that give no peaks.
Peak peak_of(const Record& record, const Subject& subject) {
  const Series series = record.series(subject);
  const Sample highest = *std::ranges::max_element(series, {}, &Sample::bytes);
  Peak peak{subject, subject.front(), highest.bytes - series.back().bytes, series.back().bytes,
            highest.time_ns};
  const Category& category = category_in(record.last(), subject.front());
  const auto consider = [&](std::optional<Bytes> peak_bytes, Bytes bytes,
                            std::optional<Nanoseconds> time_ns) {
    if (peak_bytes.value_or(0) - bytes < peak.freed_bytes) return;
    peak.freed_bytes = peak_bytes.value_or(0) - bytes;
    peak.time_ns = time_ns;
    // What a compilation has freed may now be in Arena Chunk.
    if (subject.size() > 1) peak.now_bytes = category.committed_bytes;
  };
  consider(category.arena.peak_bytes, category.arena.bytes, std::nullopt);
  consider(category.malloc.peak_bytes, category.malloc.bytes, category.malloc_peak_time_ns);
  consider(category.mmap.peak_bytes, category.mmap.committed_bytes, category.mmap_peak_time_ns);
  return peak;
}

// These shrink and grow by design.
bool is_heap(const Subject& subject) {
  return includes(subject, "Java Heap") || includes(subject, "JVM") || subject.front().starts_with("GC");
}

bool is_large(const Record& record, Bytes bytes, int percent) {
  return bytes >= std::clamp(record.size_bytes() / 100 * percent, kLeastBytes, kLargeBytes);
}

// Live blocks have owners, so they come from the dump that had the most.
void name_owners(const Record& record, const Subject& subject, Finding& finding) {
  const Snapshot& fullest = *std::ranges::max_element(record.dumps(), {}, [&](const Snapshot& dump) {
    return category_in(dump, finding.owner).committed_bytes;
  });
  name_peak_site(record.last(), subject, finding);
  if (includes(subject, "Compiler")) return name_compilation(record.last(), finding);
  name_pool({}, fullest, subject, finding);
  name_java_caller({}, fullest, subject, finding);
}

std::optional<Finding> awaiting_gc(const Record& record, const Peak& peak) {
  const Bytes cleaned_bytes = category_in(record.last(), peak.owner).freed_after_gc_bytes.value_or(0);
  const Bytes fall_bytes = std::max(peak.freed_bytes, largest_fall(record.series(peak.subject)).bytes());
  const Bytes bytes = std::min(fall_bytes, cleaned_bytes);
  if (cleaned_bytes < fall_bytes / 2 || !is_large(record, bytes, 5)) return std::nullopt;
  Finding finding{
      .kind = FindingKind::awaiting_gc,
      .owner = peak.owner,
      .bytes = bytes,
      .summary = fmt::format("{} is freed only after a garbage collection, and up to {} has waited for one.",
                             peak.owner, format_size(bytes)),
      .evidence = {fmt::format("The JVM's cleaner and finalizer threads have freed {} of it. It is now {}.",
                               format_size(cleaned_bytes), format_size(peak.now_bytes))}};
  name_owners(record, peak.subject, finding);
  return finding;
}

std::optional<Finding> past_peak(const Record& record, const Peak& peak) {
  if (!is_large(record, peak.freed_bytes, 10)) return std::nullopt;
  if (includes(peak.subject, "Compiler") && peak.freed_bytes < kCompilerBytes) return std::nullopt;
  Finding finding{.kind = FindingKind::past_peak,
                  .owner = peak.owner,
                  .bytes = peak.freed_bytes,
                  .summary = fmt::format("{} reached {}{}, and is now {}.", peak.owner,
                                         format_size(peak.now_bytes + peak.freed_bytes),
                                         peak.time_ns ? at_time(record, *peak.time_ns) : "",
                                         format_size(peak.now_bytes))};
  name_owners(record, peak.subject, finding);
  return finding;
}

std::optional<Finding> retention(const Record& record, const std::vector<Peak>& peaks) {
  const Resident& resident = record.last().resident;
  Bytes held_bytes = 0;
  for (const ResidentRow& row : resident.rows) {
    if (row.kind == RowKind::allocator) held_bytes += row.bytes;
  }
  Bytes usual_bytes = 0;
  for (const Peak& peak : peaks) {
    if (includes(peak.subject, "Compiler")) usual_bytes = std::min(peak.freed_bytes, kCompilerBytes);
  }
  if (!is_large(record, held_bytes - usual_bytes, 15)) return std::nullopt;

  Finding finding{
      .kind = FindingKind::allocator_retention,
      .owner = "Unknown",
      .bytes = held_bytes,
      .summary = fmt::format(
          "{} was freed, but {} keeps it resident{}.", format_size(held_bytes),
          resident.allocator.value_or("the allocator"),
          resident.allocator_arenas ? " in " + counted(*resident.allocator_arenas, "arena") : "")};
  const auto source = std::ranges::max_element(peaks, {}, &Peak::freed_bytes);
  if (source != peaks.end() && source->freed_bytes >= held_bytes / 4) {
    finding.owner = source->owner;
    finding.evidence.push_back(fmt::format("{} has freed the most: it is {} below its peak{}.", source->owner,
                                           format_size(source->freed_bytes),
                                           source->time_ns ? at_time(record, *source->time_ns) : ""));
    name_owners(record, source->subject, finding);
  }
  return finding;
}

}  // namespace

void find_freed(const Record& record, std::vector<Finding>& findings) {
  std::vector<Peak> peaks;
  for (const Subject& subject : record.subjects()) {
    if (!is_heap(subject)) peaks.push_back(peak_of(record, subject));
  }
  std::optional<Finding> held = retention(record, peaks);
  for (const Peak& peak : peaks) {
    std::optional<Finding> finding = awaiting_gc(record, peak);
    if (!finding) finding = past_peak(record, peak);
    if (!finding) continue;
    // The same bytes make one finding. A collection or a compilation is the cause of what is held after it.
    if (held && held->owner == finding->owner && held->bytes >= finding->bytes / 2) {
      if (finding->kind == FindingKind::past_peak && !includes(peak.subject, "Compiler")) continue;
      if (held->bytes <= finding->bytes + finding->bytes / 2) {
        finding->evidence.insert(finding->evidence.begin(), held->summary);
        held.reset();
      }
    }
    findings.push_back(std::move(*finding));
  }
  if (held) findings.push_back(std::move(*held));
}

}  // namespace memstat::explanation
