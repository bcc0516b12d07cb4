// Memory that was taken and is still held.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/evidence.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/shape.hpp"
#include "report/categories.hpp"
#include "report/units.hpp"

namespace memstat::explanation {
namespace {

constexpr Nanoseconds kLongestWarmUpNs = 600 * kSecondNs;
constexpr Bytes kLeastBytes = 8 * kMB;
constexpr Bytes kLeastSteadyBytes = 2 * kMB;
constexpr Bytes kLeastUntrackedBytes = 32 * kMB;
constexpr Count kManyThreads = 100;
constexpr Count kManyLoaders = 200;

// What a healthy JVM may add to one of its own categories.
struct Allowance {
  std::string_view category;
  Bytes warming_up_bytes;
  Bytes later_bytes;
};

constexpr auto kAllowances = std::to_array<Allowance>({
    {"Class", 128 * kMB, 16 * kMB},
    {"Code", 256 * kMB, 64 * kMB},
    {"Compiler", 96 * kMB, 96 * kMB},
    {"Thread", 64 * kMB, kLeastBytes},
    {"Symbol", 64 * kMB, 16 * kMB},
    {"Tracing", 64 * kMB, 32 * kMB},
    {"Memstat", 64 * kMB, 64 * kMB},
    {"Shared class space", 256 * kMB, 256 * kMB},
    // Direct buffers are in these two, and are the application's own.
    {"Other", 0, 0},
    {"Internal", 0, 0},
    // A foreign function that ends in malloc has no library to name.
    {"Unknown", 0, 0},
});
constexpr Allowance kOtherHotSpotAllowance{"", 32 * kMB, 16 * kMB};

Allowance allowance_for(const Subject& subject) {
  const auto found = std::ranges::find(kAllowances, subject.front(), &Allowance::category);
  if (found != kAllowances.end()) return *found;
  return is_hotspot_category(subject.front()) ? kOtherHotSpotAllowance : Allowance{};
}

Count threads_added(const Record& record, const Rise& rise) {
  return record.point_at(rise.to.time_ns).threads - record.point_at(rise.from.time_ns).threads;
}

Count classes_added(const Record& record) {
  const auto classes = [](const Snapshot& dump) {
    return category_in(dump, "Class").classes.value_or(ClassCounts()).total;
  };
  return classes(record.last()) - classes(record.first());
}

// HotSpot makes one ClassLoaderData for each.
Count loaders_added(const Record& record) {
  Count count = 0;
  for (const SiteChange& site : record.sites()) {
    if (site.category == "Class" && site.stack.find("ClassLoaderDataGraph::add") != std::string::npos) {
      count = std::max(count, site.after.blocks - site.before.blocks);
    }
  }
  return count;
}

// The collector's tables grow with the heap, and some are made at the start for all that it may become.
Bytes collector_tables_bytes(const Record& record, const Rise& rise) {
  const Category& heap = category_in(record.last(), "Java Heap");
  const Bytes before_bytes = bytes_of(record.point_at(rise.from.time_ns).categories, {"Java Heap"});
  const bool is_young = record.is_timed() && rise.from.time_ns < kLongestWarmUpNs;
  return std::max<Bytes>(heap.committed_bytes - before_bytes, 0) / 4 +
         (is_young ? heap.reserved_bytes / 16 : 0);
}

bool is_significant(const Record& record, const Subject& subject, const Rise& rise) {
  if (includes(subject, "Thread") && threads_added(record, rise) >= kManyThreads) return rise.bytes() > 0;
  const Allowance allowance = allowance_for(subject);
  Bytes allowed_bytes =
      rise.from.time_ns < kLongestWarmUpNs ? allowance.warming_up_bytes : allowance.later_bytes;
  // NMT's reports do not say how old the process is.
  if (!record.is_timed()) allowed_bytes = std::max(allowed_bytes / 2, allowance.later_bytes);
  if (includes(subject, "Class") &&
      loaders_added(record) >= std::max(kManyLoaders, classes_added(record) / 2)) {
    allowed_bytes = 0;
  }
  if (subject.front().starts_with("GC")) allowed_bytes += collector_tables_bytes(record, rise);
  // HotSpot's own part of Internal creeps up as it warms up.
  const Bytes least_bytes = rise.is_steady && !includes(subject, "Internal")
                                ? std::max(kLeastSteadyBytes, record.size_bytes() / 400)
                                : std::max(kLeastBytes, record.size_bytes() / 100);
  return rise.bytes() >= std::max(allowed_bytes, least_bytes);
}

// Where memory comes and goes, only its lows tell. What came since the last one has yet to prove itself.
std::optional<Rise> rise_since(const Record& record, const Subject& subject, Nanoseconds from_ns,
                               bool waits_for_gc) {
  const Series whole = record.series(subject);
  Series series = between(whole, from_ns, record.end_ns());
  const Bytes fall_bytes = largest_fall(series).bytes();
  const Nanoseconds half_ns = (record.end_ns() - from_ns) / 2;
  const Sample trough = last_trough(whole);
  const bool fluctuates =
      fall_bytes > (series.back().bytes - series.front().bytes) / 4 && trough.time_ns - from_ns > half_ns;
  if (fluctuates || (waits_for_gc && record.collections_since(trough.time_ns) == 0)) {
    series = between(series, from_ns, trough.time_ns);
  }
  const Rise rise = lasting_rise(series);
  const bool is_trend = rise.is_steady && rise.to.time_ns - rise.from.time_ns >= half_ns;
  const bool is_noise = fluctuates && !is_trend && rise.bytes() < fall_bytes * 3 / 4;
  return !is_noise && is_significant(record, subject, rise) ? std::optional(rise) : std::nullopt;
}

// Growth that ends early in the life of the process, and then stays level for long enough, is warm-up.
std::optional<Rise> rise_past_warm_up(const Record& record, const Subject& subject, bool waits_for_gc) {
  const std::optional<Rise> whole = rise_since(record, subject, record.start_ns(), waits_for_gc);
  const Nanoseconds warm_ns = std::min(record.end_ns() / 3, kLongestWarmUpNs);
  if (!record.is_timed() || record.start_ns() >= warm_ns) return whole;
  if (const std::optional<Rise> late = rise_since(record, subject, warm_ns, waits_for_gc)) {
    // A leak that was there from the start is given whole.
    const bool is_all_alike = whole && whole->bytes() / 3 <= late->bytes() &&
                              (whole->is_steady || warm_ns < kLongestWarmUpNs) &&
                              allowance_for(subject).warming_up_bytes == 0;
    return is_all_alike ? whole : late;
  }
  // Somebody who gives two dumps asks about the step between them.
  const Nanoseconds proof_ns = (record.dumps().size() == 2 ? 60 : 3) * kSecondNs;
  return record.end_ns() - warm_ns >= proof_ns ? std::nullopt : whole;
}

std::string largest_member(const Record& record, const Subject& subject) {
  return *std::ranges::max_element(subject, {}, [&](const std::string& name) {
    return category_in(record.last(), name).committed_bytes -
           category_in(record.first(), name).committed_bytes;
  });
}

Finding describe_rise(const Record& record, const Subject& subject, const Rise& rise) {
  Finding finding{
      .kind = FindingKind::growth, .owner = largest_member(record, subject), .bytes = rise.bytes()};
  finding.summary =
      fmt::format("{} grew {}from {} to {}", fmt::join(subject, " and "), rise.is_steady ? "steadily " : "",
                  format_size(rise.from.bytes), format_size(rise.to.bytes));
  if (record.is_timed()) {
    const Nanoseconds until_ns = rise.is_steady ? rise.to.time_ns : rise.done_ns;
    const Nanoseconds taken_ns = until_ns - rise.from.time_ns;
    const bool has_stopped = rise.to.time_ns - until_ns > taken_ns;
    finding.summary += fmt::format(" {} {}", rise.is_steady ? "over" : "within", format_duration(taken_ns));
    if (has_stopped) {
      finding.summary +=
          fmt::format(", and has been level for {}", format_duration(rise.to.time_ns - until_ns));
    } else {
      finding.bytes_per_second =
          static_cast<double>(rise.bytes()) * kSecondNs / static_cast<double>(taken_ns);
    }
  }
  finding.summary += '.';
  return finding;
}

void add_counts(const Record& record, const Subject& subject, const Rise& rise, Finding& finding) {
  if (includes(subject, "Thread")) {
    finding.evidence.push_back(fmt::format("Threads went from {} to {}.",
                                           record.point_at(rise.from.time_ns).threads,
                                           record.point_at(rise.to.time_ns).threads));
  } else if (includes(subject, "Class") && classes_added(record) > 0) {
    const Count loaders = loaders_added(record);
    finding.evidence.push_back(
        fmt::format("There are {} more classes{}.", classes_added(record),
                    loaders > 0 ? fmt::format(", and {} more class loaders", loaders) : ""));
  }
}

void add_collections(const Record& record, const Rise& rise, Finding& finding) {
  const std::optional<Count> collections = record.collections_since(rise.from.time_ns);
  if (!collections) return;
  finding.evidence.push_back(
      *collections == 0 ? "No garbage collection has run since it began, so it may only wait for one."
                        : fmt::format("It has outlived {}.", counted(*collections, "garbage collection")));
}

Finding explain_rise(const Record& record, const Subject& subject, const Rise& rise) {
  Finding finding = describe_rise(record, subject, rise);
  add_counts(record, subject, rise, finding);
  if (includes(subject, "Compiler")) name_compilation(record.last(), finding);
  name_site(record, subject, finding);
  name_pool(record.first(), record.last(), subject, finding);
  add_resident_share(record.last(), subject, finding);
  if (allowance_for(subject).warming_up_bytes == 0 || includes(subject, "Class")) {
    add_collections(record, rise, finding);
  }
  name_java_caller(record.first(), record.last(), subject, finding);
  return finding;
}

// A heap may grow to -Xmx. That is a finding only where the container has no room for it.
void find_heap_growth(const Record& record, const Subject& subject, std::vector<Finding>& findings) {
  const std::optional<Cgroup>& cgroup = record.last().cgroup;
  const Rise rise = lasting_rise(between(record.series(subject), record.start_ns(), record.end_ns()));
  if (!cgroup || !is_near_limit(record.last()) || rise.bytes() < cgroup->limit_bytes.value_or(0) / 10) return;
  // At the start a heap is committed in one step.
  if (rise.from.bytes == 0 && !rise.is_steady && rise.done_ns < record.end_ns() / 3) return;
  findings.push_back(describe_rise(record, subject, rise));
  findings.back().evidence.push_back(describe_charge(*cgroup));
}

void find_untracked_growth(const Record& record, std::vector<Finding>& findings) {
  if (record.dumps().size() > 1 && record.first().resident.rss_bytes == 0) return;
  const Bytes bytes = record.last().resident.unexplained_bytes - record.first().resident.unexplained_bytes;
  if (bytes < std::max(kLeastUntrackedBytes, record.size_bytes() / 20)) return;
  findings.push_back(
      {.kind = FindingKind::growth,
       .owner = "Unknown",
       .bytes = bytes,
       .summary = fmt::format("Resident memory that no malloc or mmap call accounts for grew by {}.",
                              format_size(bytes)),
       .advice = {"Look for a library that has its own allocator or makes raw system calls, as Go code does.",
                  "Compare two copies of /proc/PID/smaps to find the mappings that grow."}});
}

}  // namespace

void find_growth(const Record& record, std::vector<Finding>& findings) {
  for (const Subject& subject : record.subjects()) {
    // All of a JVM that cannot be split includes its heap.
    if (includes(subject, "Java Heap") || includes(subject, "JVM")) {
      find_heap_growth(record, subject, findings);
      continue;
    }
    const bool waits_for_gc = std::ranges::any_of(findings, [&](const Finding& finding) {
      return finding.kind == FindingKind::awaiting_gc && includes(subject, finding.owner);
    });
    if (const std::optional<Rise> rise = rise_past_warm_up(record, subject, waits_for_gc)) {
      findings.push_back(explain_rise(record, subject, *rise));
    }
  }
  find_untracked_growth(record, findings);
}

}  // namespace memstat::explanation
