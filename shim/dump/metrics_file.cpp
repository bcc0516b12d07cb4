#include "shim/dump/metrics_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "report/prometheus_writer.hpp"
#include "shim/dump/dump.hpp"
#include "shim/dump/staged_file.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"
#include "shim/snapshot/snapshot_builder.hpp"

namespace memstat::dump {
namespace {

constexpr std::chrono::seconds kUsualPeriod(15);
constexpr std::string_view kExtension = ".prom";
constexpr std::string_view kOwnerMark = "# Written by the process with this pid and start time: ";
// In /proc/PID/stat, counted from the state.
constexpr int kFieldsBeforeStartTime = 19;

struct MetricsFile {
  // Fixed at the first write, so that %t or %n cannot make a new file each time.
  std::string path;
  std::string label;
  bool is_failing = false;
};

// Never destroyed: the reporter can outlive destructors.
constinit MetricsFile* metrics_file = nullptr;
constinit Nanoseconds due_ns = 0;

// node_exporter reads only *.prom, so a child's pid must go before the extension.
MetricsFile* name_file(const ProcessInfo& process) {
  std::string pattern = config().settings.prometheus_file;
  const std::string_view extension = pattern.ends_with(kExtension) ? kExtension : "";
  pattern.resize(pattern.size() - extension.size());
  const std::string stem = output_path(pattern, process);
  return new MetricsFile{stem + std::string(extension), stem.substr(stem.rfind('/') + 1)};
}

// A pid alone is used again, as by each start of a container. Empty for a process that has ended.
std::string identity_of(std::int64_t pid) {
  const std::string status = os::read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  const std::size_t name_end = status.rfind(") ");
  if (name_end == std::string::npos) return {};
  std::string_view fields = std::string_view(status).substr(name_end + 2);
  if (fields.starts_with('Z')) return {};
  for (int field = 0; field < kFieldsBeforeStartTime; ++field) {
    os::take_word(fields);
  }
  return fmt::format("{} {}", pid, os::take_word(fields));
}

// A probe or a `kubectl exec` inherits the settings without being a child, so the file says whose it is.
bool is_anothers() {
  const os::Descriptor existing(metrics_file->path);
  if (!existing) return false;
  std::array<char, 128> start{};
  const long size = os::system_call(SYS_read, existing.number(), start.data(), start.size());
  std::string_view text(start.data(), std::max(0L, size));
  if (!text.starts_with(kOwnerMark)) return false;
  text.remove_prefix(kOwnerMark.size());
  const std::string_view owner = os::take_word(text, '\n');
  const std::optional<std::int64_t> pid = os::leading_number(owner);
  return pid && *pid != os::system_call(SYS_getpid) && identity_of(*pid) == owner;
}

void write_file(const Snapshot& snapshot) {
  try {
    StagedFile staged(metrics_file->path);
    staged.write(fmt::format("{}{}\n", kOwnerMark, identity_of(snapshot.process.value().pid)));
    write_prometheus(std::array{MetricSource{metrics_file->label, snapshot}},
                     [&](std::string_view text) { staged.write(text); });
    staged.publish();
    metrics_file->is_failing = false;
  } catch (const std::runtime_error& error) {
    if (!std::exchange(metrics_file->is_failing, true)) log(LogLevel::warn, error.what());
  }
}

}  // namespace

Nanoseconds refresh_metrics_file() {
  const Nanoseconds now_ns = os::uptime_ns();
  if (now_ns < due_ns) return due_ns;
  due_ns = now_ns + std::chrono::nanoseconds(config().settings.interval.value_or(kUsualPeriod)).count();
  const Snapshot snapshot = build_gauges();
  if (metrics_file == nullptr) metrics_file = name_file(snapshot.process.value());
  if (!is_anothers()) write_file(snapshot);
  // However short the interval, this takes at most a tenth of the time.
  return due_ns = std::max(due_ns, now_ns + 10 * (os::uptime_ns() - now_ns));
}

void remove_metrics_file() {
  // A forked child has its parent's record.
  if (metrics_file != nullptr && may_dump_unasked() && !is_anothers())
    os::system_call(SYS_unlinkat, AT_FDCWD, metrics_file->path.c_str(), 0);
}

}  // namespace memstat::dump
