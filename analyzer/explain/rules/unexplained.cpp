// Resident memory that came through no call that memstat sees.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

// Swap may hold tracked memory, up to all of it that is not resident. The rest is untracked too.
std::optional<Bytes> untracked_bytes(const Snapshot& dump) {
  const Resident& resident = dump.resident;
  if (resident.rss_bytes == 0) return std::nullopt;
  const Bytes absent_bytes = dump.total.committed_bytes - resident_bytes(dump, RowKind::category);
  return resident.unexplained_bytes +
         std::max<Bytes>(resident.swap_bytes.value_or(0) - std::max<Bytes>(absent_bytes, 0), 0);
}

}  // namespace

std::vector<Finding> rules::unexplained(const Facts& facts) {
  const Series series = facts.record.series_of_dumps(untracked_bytes);
  Rise rise = facts.rise_of(series, 8 * kMB);
  const Bytes least_bytes =
      rise.keeps_pace ? std::max(8 * kMB, facts.record.size_bytes() / 100) : facts.share_bytes(5);
  if (rise.amount() < least_bytes || facts.is_start_up(rise)) return {};
  // One dump has it only as it is now, but it cannot have grown while RSS did not.
  if (facts.record.dumps().size() == 1 && !facts.record.is_one_moment()) {
    const Rise rss = facts.rise_of(
        facts.record.series([](const TimelinePoint& point) { return point.rss_bytes; }), 8 * kMB);
    rise.has_stopped = rss.has_stopped;
    rise.done_ns = rss.done_ns;
  }

  Finding finding = describe_rise(facts, category::kUnknown,
                                  "Resident memory that no malloc or mmap call accounts for", rise);
  finding.evidence = {
      "It has not been freed. It was allocated in a way that memstat does not see, so it has no call site."};
  for (const char* feature : {feature::kResident, feature::kTracking}) {
    if (const auto note = note_on(facts.last(), feature))
      finding.evidence.push_back("The figure may be off: " + *note + ".");
  }
  if (finding.levelled) {
    finding.advice = {"No leak is seen while it stays level."};
  } else {
    finding.advice = {
        "Look for a library that bypasses malloc and mmap: one with an allocator of its own, one that calls "
        "sbrk or makes "
        "raw system calls as Go code does, one loaded with RTLD_DEEPBIND, or malloc called as a foreign "
        "function.",
        "Compare two copies of /proc/PID/smaps to find the mappings that grow."};
  }
  finding.specificity = Specificity::specific;
  return {finding};
}

}  // namespace memstat::explanation
