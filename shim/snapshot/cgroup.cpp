#include "shim/snapshot/cgroup.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "report/cgroup_levels.hpp"
#include "report/units.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/held_files.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::dump {
namespace {

constexpr Nanoseconds kLifetimeNs = 10 * kSecondNs;
constexpr std::size_t kMostProcessesRead = 1000;
constexpr std::size_t kMostProcessGroups = 8;
// With less, no tmpfs is worth a walk.
constexpr Bytes kLeastSharedBytes = 8 * kMB;

struct Found {
  os::MemoryCgroup cgroup;
  Nanoseconds expiry_ns = os::uptime_ns() + kLifetimeNs;
};

// Never destroyed: a dump can be taken after destructors have run.
constinit Found* last_found = nullptr;

// Before Linux 6.2, RssAnon lags by up to 64 pages for each thread, which is all of a new thread's stack.
Bytes own_anonymous_bytes(Bytes counted_rss_bytes) {
  const std::string status = os::read_file(std::string(os::kOwnProc) + "/status").value_or("");
  const auto figure = [&](std::string_view key) { return os::find_number(status, key).value_or(0) * kKB; };
  if (figure("RssAnon:") == 0) return 0;
  return std::max(figure("RssAnon:"), counted_rss_bytes - figure("RssFile:") - figure("RssShmem:"));
}

std::optional<Cgroup> read_parts(os::MemoryCgroup& cgroup, Bytes counted_rss_bytes) {
  std::optional<Cgroup> parts = cgroup.read_parts(own_anonymous_bytes(counted_rss_bytes));
  if (!parts) return std::nullopt;
  if (cgroup.list_processes(2) == std::vector<std::int64_t>{os::system_call(SYS_getpid)}) {
    parts->process_bytes += std::exchange(parts->other_processes_bytes, 0);
  }
  // To the kernel, ZGC's heap is shared memory.
  const Bytes heap_bytes = std::min(
      hotspot::measure_heap_file().value_or(hotspot::HeapFile()).allocated_bytes, parts->shared_memory_bytes);
  parts->shared_memory_bytes -= heap_bytes;
  parts->process_bytes += heap_bytes;
  return parts;
}

std::vector<ProcessGroup> list_other_processes(const os::MemoryCgroup& cgroup) {
  std::map<std::string, ProcessGroup> by_name;
  for (const std::int64_t pid : cgroup.list_processes(kMostProcessesRead)) {
    if (pid == os::system_call(SYS_getpid)) continue;
    const std::string status = os::read_file("/proc/" + std::to_string(pid) + "/status").value_or("");
    const std::optional<Bytes> anonymous_kb = os::find_number(status, "RssAnon:");
    if (!anonymous_kb) continue;
    // The first line is "Name:\tNAME".
    std::string_view rest = status;
    os::take_word(rest, '\t');
    const std::string name(os::take_word(rest, '\n'));
    ProcessGroup& group = by_name.try_emplace(name, ProcessGroup{name}).first->second;
    group.bytes += *anonymous_kb * kKB;
    ++group.count;
  }
  std::vector<ProcessGroup> groups;
  groups.reserve(by_name.size());
  for (auto& [name, group] : by_name) {
    groups.push_back(std::move(group));
  }
  std::ranges::sort(groups, std::greater(), &ProcessGroup::bytes);
  groups.resize(std::min(groups.size(), kMostProcessGroups));
  return groups;
}

}  // namespace

os::MemoryCgroup& current_cgroup() {
  if (last_found == nullptr) last_found = new Found;
  if (os::uptime_ns() >= last_found->expiry_ns) *last_found = Found();
  return last_found->cgroup;
}

void add_cgroup(Snapshot& snapshot) {
  os::MemoryCgroup& cgroup = current_cgroup();
  snapshot.cgroup = read_parts(cgroup, snapshot.resident.rss_bytes);
  if (!snapshot.cgroup) snapshot.notes.push_back({feature::kCgroup, cgroup.problem()});
}

void add_outsiders(Snapshot& snapshot) {
  const int heap_descriptor = hotspot::measure_heap_file().value_or(hotspot::HeapFile()).descriptor;
  if (auto files = os::list_deleted_files(heap_descriptor)) {
    snapshot.deleted_files = std::move(*files);
  } else {
    snapshot.notes.push_back({feature::kFiles, "/proc cannot be read, so deleted files are not listed"});
  }
  snapshot.tmpfs_mounts = os::list_tmpfs_mounts();
  if (!snapshot.cgroup) return;
  if (snapshot.cgroup->shared_memory_bytes >= kLeastSharedBytes)
    os::add_fullest_folders(snapshot.tmpfs_mounts);
  const os::MemoryCgroup& cgroup = current_cgroup();
  cgroup.add_events(*snapshot.cgroup);
  // Without a limit the group can be a whole machine, whose processes are none of our business.
  if (cgroup.is_limited()) snapshot.cgroup->other_processes = list_other_processes(cgroup);
}

void add_cgroup(TimelinePoint& point) {
  os::MemoryCgroup& cgroup = current_cgroup();
  if (!cgroup.is_limited()) {
    point.cgroup_charge_bytes = cgroup.read_charge_bytes();
  } else if (const std::optional<Cgroup> parts = read_parts(cgroup, 0)) {
    add_cgroup(point, *parts);
  }
}

void add_cgroup(TimelinePoint& point, const Cgroup& cgroup) {
  point.cgroup_charge_bytes = cgroup.charge_bytes;
  if (cgroup.limit_bytes || cgroup.high_bytes) point.cgroup = levels_of(cgroup);
}

void forget_cgroup_after_fork() {
  // The fork may have caught it half changed, so it is left where it lies.
  last_found = nullptr;
}

}  // namespace memstat::dump
