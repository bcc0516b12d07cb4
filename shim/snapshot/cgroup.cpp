#include "shim/snapshot/cgroup.hpp"

#include <algorithm>

#include "report/units.hpp"
#include "shim/hotspot/reservations.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::dump {
namespace {

constexpr Nanoseconds kLifetimeNs = 10 * kSecondNs;

struct Found {
  os::MemoryCgroup cgroup;
  Nanoseconds expiry_ns = os::uptime_ns() + kLifetimeNs;
};

// Never destroyed: a dump can be taken after destructors have run.
constinit Found* found = nullptr;

std::optional<Cgroup> read_parts(os::MemoryCgroup& cgroup) {
  const std::string status = os::read_file(std::string(os::kOwnProc) + "/status").value_or("");
  std::optional<Cgroup> parts = cgroup.read_parts(os::find_number(status, "RssAnon:").value_or(0) * kKB);
  if (!parts) return std::nullopt;
  // To the kernel, ZGC's heap is shared memory.
  const Bytes heap_bytes = std::min(
      hotspot::measure_heap_file().value_or(hotspot::HeapFile()).allocated_bytes, parts->shared_memory_bytes);
  parts->shared_memory_bytes -= heap_bytes;
  parts->process_bytes += heap_bytes;
  return parts;
}

}  // namespace

os::MemoryCgroup& current_cgroup() {
  if (found == nullptr) found = new Found;
  if (os::uptime_ns() >= found->expiry_ns) *found = Found();
  return found->cgroup;
}

void add_cgroup(Snapshot& snapshot) {
  os::MemoryCgroup& cgroup = current_cgroup();
  snapshot.cgroup = read_parts(cgroup);
  if (!snapshot.cgroup) snapshot.notes.push_back({feature::kCgroup, cgroup.problem()});
}

void add_cgroup(TimelinePoint& point) {
  point.cgroup_charge_bytes = current_cgroup().read_charge_bytes();
}

void add_cgroup(TimelinePoint& point, const Cgroup& cgroup) {
  point.cgroup_charge_bytes = cgroup.charge_bytes;
}

void forget_cgroup_after_fork() {
  // The fork may have caught it half changed, so it is left where it lies.
  found = nullptr;
}

}  // namespace memstat::dump
