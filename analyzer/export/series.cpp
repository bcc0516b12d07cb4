#include "analyzer/export/series.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "analyzer/error.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/warn.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

// A restarted container has the same host and pid, so the start counts too. A .txt gives it only roughly: its
// age is rounded, at worst from a day and 59 minutes down to a day.
bool is_same_process(const Snapshot& first, const Snapshot& second) {
  if (!first.process || !second.process) return !first.process && !second.process;
  const ProcessInfo& one = *first.process;
  const ProcessInfo& other = *second.process;
  Nanoseconds slack_ns = 2 * kSecondNs + std::max(one.time_ns, other.time_ns) / 24;
  return one.host == other.host && one.pid == other.pid &&
         std::abs(one.start_unix_ns - other.start_unix_ns) < slack_ns;
}

std::int64_t time_of(const Snapshot& dump) {
  return dump.process ? unix_time_ns(*dump.process) : 0;
}

void add_dump(std::vector<DumpSeries>& processes, Snapshot dump) {
  auto series = std::ranges::find_if(
      processes, [&](const DumpSeries& known) { return is_same_process(known.front(), dump); });
  if (series == processes.end()) series = processes.emplace(processes.end());
  if (std::ranges::find(*series, dump) != series->end()) return;
  auto place = std::ranges::upper_bound(*series, time_of(dump), {}, time_of);
  series->insert(place, std::move(dump));
}

std::string origin_of(const Snapshot& dump) {
  if (!dump.process) return "a report that names no process";
  return fmt::format("of pid {} on {}, started at {}", dump.process->pid, dump.process->host,
                     format_utc(dump.process->start_unix_ns));
}

std::int64_t modified_unix_ns(const std::string& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw InputError(file + ": an NMT report holds no time, so it needs a file of its own to take one from");
  }
  return status.st_mtim.tv_sec * kSecondNs + status.st_mtim.tv_nsec;
}

bool is_same_or_restarted(const Snapshot& first, const Snapshot& second) {
  if (!first.process || !second.process) return !first.process && !second.process;
  return first.process->host == second.process->host && first.process->pid == second.process->pid;
}

std::vector<DumpSeries> load_related(const std::vector<std::string>& files,
                                     bool (*is_related)(const Snapshot&, const Snapshot&)) {
  std::vector<DumpSeries> processes;
  for (const std::string& file : files) {
    Report report = load_report(file);
    if (report.baseline && processes.empty()) add_dump(processes, std::move(*report.baseline));
    if (!processes.empty() && !is_related(processes.front().front(), report.snapshot)) {
      throw InputError(fmt::format("{} is {}, but {} is {}; give the dumps of one process", report.name,
                                   origin_of(report.snapshot), files.front(),
                                   origin_of(processes.front().front())));
    }
    add_dump(processes, std::move(report.snapshot));
  }
  return processes;
}

}  // namespace

std::vector<DumpSeries> load_series(const std::vector<std::string>& files) {
  std::vector<DumpSeries> processes;
  for (const std::string& file : files) {
    add_dump(processes, load_snapshot(file));
  }
  return processes;
}

DumpSeries load_one_series(const std::vector<std::string>& files) {
  return std::move(load_related(files, is_same_process).front());
}

std::vector<DumpSeries> load_runs(const std::vector<std::string>& files) {
  std::vector<DumpSeries> runs = load_related(files, is_same_or_restarted);
  std::ranges::stable_sort(runs, {}, [](const DumpSeries& run) { return time_of(run.front()); });
  return runs;
}

DumpSeries load_timed_series(const std::vector<std::string>& files) {
  std::vector<DumpSeries> processes;
  bool is_undated = false;
  for (const std::string& file : files) {
    Snapshot dump = load_snapshot(file);
    if (!dump.process) {
      dump.process = ProcessInfo{.time_ns = modified_unix_ns(file)};
      is_undated = true;
    }
    add_dump(processes, std::move(dump));
    if (processes.size() > 1) {
      throw InputError(
          fmt::format("{}: not from the process of {}, and a recording holds only one", file, files.front()));
    }
  }

  DumpSeries& series = processes.front();
  if (is_undated) warn("an NMT report holds no time, so that of its file is used");
  std::int64_t start_unix_ns =
      is_undated ? time_of(series.front()) : series.front().process.value().start_unix_ns;
  for (Snapshot& dump : series) {
    dump.process.value().time_ns = time_of(dump) - start_unix_ns;
    dump.process.value().start_unix_ns = start_unix_ns;
  }
  return std::move(series);
}

}  // namespace memstat
