// Memory that was freed, but that the allocator keeps resident.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

std::vector<std::string> advice_on_retention(const Snapshot& dump) {
  const std::string allocator = dump.resident.allocator.value_or("glibc");
  if (allocator == "musl")
    return {
        "musl returns memory only in whole groups of blocks, and has no setting for it. Try jemalloc, after "
        "libmemstat.so in LD_PRELOAD."};
  if (allocator != "glibc")
    return {"Have " + allocator + " return freed pages sooner: see its decay or release setting."};
  return {has_jvm(dump) ? "`jcmd PID System.trim_native_heap` returns free pages now, and "
                          "-XX:TrimNativeHeapInterval=60000 does so each minute (JDK 17.0.9 and later)."
                        : "Call malloc_trim(0) after freeing much, to return the free pages.",
          "MALLOC_ARENA_MAX=2 makes threads share their free memory. jemalloc returns it by itself."};
}

}  // namespace

std::vector<Finding> rules::retention(const Facts& facts) {
  const Snapshot& dump = facts.last();
  const Trend* source = nullptr;
  Bytes freed_bytes = 0;
  Bytes usual_bytes = 0;
  for (const Trend& trend : facts.trends) {
    if (is_elastic(trend) || trend.memory == Memory::mapped) continue;
    freed_bytes += trend.peak.freed_bytes;
    if (trend.memory == Memory::compiler) usual_bytes = std::min(trend.peak.freed_bytes, kUsualCompilerBytes);
    if (source == nullptr || trend.peak.freed_bytes > source->peak.freed_bytes) source = &trend;
  }
  // Where the resident table is in doubt, only what the counters saw freed is believed.
  const std::optional<std::string> doubt = note_on(dump, feature::kResident);
  Bytes held_bytes = resident_bytes(dump, RowKind::allocator);
  if (doubt || note_on(dump, feature::kTracking)) held_bytes = std::min(held_bytes, freed_bytes);
  if (held_bytes - usual_bytes < facts.share_bytes(15)) return {};

  const Rise rise = lasting_rise(facts.record.series_of_dumps(
      [](const Snapshot& each) { return resident_bytes(each, RowKind::allocator); }));
  const Resident& resident = dump.resident;
  Finding finding{.kind = FindingKind::allocator_retention,
                  .owner = category::kUnknown,
                  .bytes = held_bytes,
                  .levelled = facts.is_levelled(rise) && held_bytes < facts.record.size_bytes() / 3 &&
                              !facts.is_near_limit,
                  .summary = fmt::format(
                      "{} was freed, but {} keeps it resident{}.", format_size(held_bytes),
                      resident.allocator.value_or("the allocator"),
                      resident.allocator_arenas ? " in " + counted(*resident.allocator_arenas, "arena") : ""),
                  .advice = advice_on_retention(dump)};
  if (doubt) finding.evidence.push_back("The figure may be off: " + *doubt + ".");
  if (source != nullptr && source->peak.freed_bytes >= held_bytes / 4) {
    finding.owner = source->subject.front();
    finding.evidence.push_back(
        fmt::format("{} has freed the most: it is {} below its peak{}.", finding.owner,
                    format_size(source->peak.freed_bytes),
                    source->peak.time_ns ? at_time(facts.record, *source->peak.time_ns) : ""));
    name_past_owners(facts, *source, facts.culprit_at_fullest(*source), finding);
  }
  return {finding};
}

}  // namespace memstat::explanation
