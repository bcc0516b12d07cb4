// The files are those of the kernel's admin guide: cgroup-v2.rst and cgroup-v1/memory.rst.
#include "shim/proc/cgroup.hpp"

#include <algorithm>
#include <utility>

#include "report/units.hpp"
#include "shim/os/files.hpp"
#include "shim/proc/folders.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::os {
namespace {

// v1 writes "no limit" as a number near 2^63, and no machine has a petabyte.
constexpr Bytes kUnlimitedBytes = Bytes{1} << 50;
constexpr std::size_t kMostGroupsListed = 256;

bool lists_memory(std::string_view names) {
  while (!names.empty()) {
    if (take_word(names, ',') == "memory") return true;
  }
  return false;
}

// The group's path below the mount point. In a container, the mount's root is often the group itself.
std::optional<std::string> path_within(const Mount& mount, const std::string& group) {
  const std::string top = mount.root == "/" ? "" : mount.root;
  if (!(group + "/").starts_with(top + "/")) return std::nullopt;
  std::string path = group.substr(top.size());
  if (path.starts_with("/..")) return std::nullopt;
  return path;
}

// The folder, and those above it up to the mount point.
std::vector<std::string> lineage(std::string folder, const std::string& mount_point) {
  std::vector<std::string> folders = {folder};
  while (folder.size() > mount_point.size()) {
    folder.resize(folder.rfind('/'));
    folders.push_back(folder);
  }
  return folders;
}

// True where `limit` was the lower.
bool tighten(std::optional<Bytes>& tightest, std::optional<Bytes> limit) {
  if (!limit || *limit >= tightest.value_or(kUnlimitedBytes)) return false;
  tightest = limit;
  return true;
}

Bytes sum_of(std::string_view statistics, std::initializer_list<std::string_view> keys) {
  Bytes bytes = 0;
  for (const std::string_view key : keys) {
    bytes += find_number(statistics, key).value_or(0);
  }
  return bytes;
}

Bytes read_machine_bytes(const std::string& root, std::string_view key) {
  return find_number(read_file(root + "/proc/meminfo").value_or(""), key).value_or(0) * kKB;
}

}  // namespace

MemoryCgroup::MemoryCgroup(std::string root) : root_(std::move(root)) {
  if (const auto group = read_membership()) find_folder(*group);
}

std::nullopt_t MemoryCgroup::fail(std::string problem) {
  problem_ = std::move(problem);
  return std::nullopt;
}

// Where both versions are mounted, the controller is v1's if v1 lists it.
std::optional<std::string> MemoryCgroup::read_membership() {
  const std::string path = root_ + std::string(kOwnProc) + "/cgroup";
  std::string group;
  const bool was_read = for_each_line(path, [&](std::string_view line) {
    const bool is_v2 = take_word(line, ':') == "0";
    if (!lists_memory(take_word(line, ':')) && (!is_v2 || version_ == 1)) return;
    version_ = is_v2 ? 2 : 1;
    group = line == "/" ? "" : line;
  });
  if (!was_read) return fail(describe_failed_read(path));
  if (version_ == 0) return fail("the process is in no memory cgroup");
  return group;
}

void MemoryCgroup::find_folder(const std::string& group) {
  const std::string path = root_ + std::string(kOwnProc) + "/mountinfo";
  std::string mount_point;
  std::optional<std::string> longest;
  const bool was_read = for_each_mount(path, [&](const Mount& mount) {
    if (version_ == 2 ? mount.type != "cgroup2" : mount.type != "cgroup" || !lists_memory(mount.options))
      return;
    std::optional<std::string> within = path_within(mount, group);
    if (!within || (longest && within->size() <= longest->size())) return;
    longest = std::move(within);
    mount_point = root_ + mount.point;
  });
  if (!longest) {
    problem_ = was_read ? "the process's memory cgroup is not mounted" : describe_failed_read(path);
    return;
  }
  folder_ = mount_point + *longest;
  find_tightest_limit(mount_point);
  find_swap_limit(mount_point + *longest, mount_point);
}

void MemoryCgroup::find_tightest_limit(const std::string& mount_point) {
  bool has_controller = false;
  std::optional<Bytes> tightest;
  for (const std::string& folder : lineage(folder_, mount_point)) {
    // In v2, a group for which the controller is not enabled has no such file, and its parent is charged.
    const std::optional<std::string> text =
        read_file(folder + (version_ == 2 ? "/memory.max" : "/memory.limit_in_bytes"));
    if (!text) continue;
    const std::optional<Bytes> high = version_ == 2 ? read_number(folder + "/memory.high") : std::nullopt;
    tighten(limit_bytes_, leading_number(*text));
    tighten(high_bytes_, high);
    const bool by_limit = tighten(tightest, leading_number(*text));
    if (tighten(tightest, high) || by_limit || !has_controller) folder_ = folder;
    has_controller = true;
  }
  if (limit_bytes_ && high_bytes_ >= limit_bytes_) high_bytes_.reset();
  if (version_ == 2) return;
  // v1 also tells of a limit above the part of the tree that is mounted.
  tighten(limit_bytes_, find_number(read_statistics().value_or(""), "hierarchical_memory_limit"));
}

void MemoryCgroup::find_swap_limit(const std::string& own_folder, const std::string& mount_point) {
  const Bytes machine_bytes = read_machine_bytes(root_, "SwapTotal:");
  if (machine_bytes == 0) return;
  swap_limit_bytes_ = machine_bytes;
  if (version_ == 2) {
    for (const std::string& folder : lineage(own_folder, mount_point)) {
      tighten(swap_limit_bytes_, read_number(folder + "/memory.swap.max"));
    }
    return;
  }
  // v1 limits memory and swap together, and at a swappiness of 0 it kills rather than swap.
  const auto together = find_number(read_statistics().value_or(""), "hierarchical_memsw_limit");
  if (together && limit_bytes_) tighten(swap_limit_bytes_, std::max<Bytes>(0, *together - *limit_bytes_));
  if (read_number(folder_ + "/memory.swappiness") == 0) swap_limit_bytes_ = 0;
}

std::optional<Bytes> MemoryCgroup::read_charge_bytes() {
  if (folder_.empty()) return std::nullopt;
  const std::string path = folder_ + (version_ == 2 ? "/memory.current" : "/memory.usage_in_bytes");
  const std::optional<Bytes> bytes = read_number(path);
  return bytes ? bytes : fail(describe_failed_read(path));
}

std::optional<std::string> MemoryCgroup::read_statistics() {
  if (folder_.empty()) return std::nullopt;
  const std::string path = folder_ + "/memory.stat";
  std::optional<std::string> text = read_file(path);
  if (!text) return fail(describe_failed_read(path));
  if (!find_number(*text, version_ == 2 ? "anon" : "total_rss")) {
    return fail(path + " has no figure for anonymous memory");
  }
  return text;
}

void MemoryCgroup::add_kernel(Cgroup& parts, std::string_view statistics) const {
  if (version_ == 1) {
    parts.kernel_bytes = read_number(folder_ + "/memory.kmem.usage_in_bytes");
    return;
  }
  // Before Linux 5.18 there are only the parts.
  parts.kernel_bytes = find_number(statistics, "kernel")
                           ? sum_of(statistics, {"kernel", "sock"})
                           : sum_of(statistics, {"kernel_stack", "pagetables", "percpu", "slab", "sock"});
  parts.reclaimable_slab_bytes = find_number(statistics, "slab_reclaimable");
  parts.socket_bytes = find_number(statistics, "sock");
  parts.kernel_stack_bytes = find_number(statistics, "kernel_stack");
  parts.page_table_bytes = find_number(statistics, "pagetables");
}

void MemoryCgroup::add_swap(Cgroup& parts, std::string_view statistics) const {
  if (!swap_limit_bytes_) return;
  // Without swap accounting there is no such figure.
  const std::optional<Bytes> used_bytes =
      version_ == 2 ? read_number(folder_ + "/memory.swap.current") : find_number(statistics, "total_swap");
  if (!used_bytes) return;
  // v2 counts a page that is both in memory and in swap twice.
  const Bytes twice_bytes = version_ == 2 ? sum_of(statistics, {"swapcached"}) : 0;
  parts.swap_bytes = std::max<Bytes>(0, *used_bytes - twice_bytes);
  const Bytes left_bytes = std::min(*swap_limit_bytes_ - *used_bytes, read_machine_bytes(root_, "SwapFree:"));
  parts.swap_left_bytes = std::max<Bytes>(0, left_bytes) + *used_bytes - *parts.swap_bytes;
}

std::optional<Cgroup> MemoryCgroup::read_parts(Bytes own_anonymous_bytes) {
  std::optional<std::string> text;
  std::optional<Bytes> charge_bytes = read_charge_bytes();
  // The two files belong together only if the charge stood nearly still between them.
  for (int tries = 0; tries < 3 && charge_bytes; ++tries) {
    const Bytes before_bytes = *charge_bytes;
    text = read_statistics();
    charge_bytes = read_charge_bytes();
    if (charge_bytes && std::abs(*charge_bytes - before_bytes) <= before_bytes / 200) break;
  }
  if (!text || !charge_bytes) return std::nullopt;
  const std::string_view statistics = *text;
  const auto figure = [&](std::string_view v1_key, std::string_view v2_key) {
    return find_number(statistics, version_ == 2 ? v2_key : v1_key).value_or(0);
  };
  Cgroup parts{.version = version_,
               .limit_bytes = limit_bytes_,
               .charge_bytes = *charge_bytes,
               .high_bytes = high_bytes_};
  const Bytes anonymous_bytes = figure("total_rss", "anon");
  parts.other_processes_bytes = std::max<Bytes>(0, anonymous_bytes - own_anonymous_bytes);
  parts.shared_memory_bytes = figure("total_shmem", "shmem");
  parts.page_cache_bytes = std::max<Bytes>(0, figure("total_cache", "file") - parts.shared_memory_bytes);
  add_kernel(parts, statistics);
  add_swap(parts, statistics);
  // memory.stat is brought up to date lazily, while the charge and our own figure are current.
  const Bytes unlisted_bytes = *charge_bytes - anonymous_bytes - parts.shared_memory_bytes -
                               parts.page_cache_bytes - parts.kernel_bytes.value_or(0);
  parts.process_bytes = std::min(own_anonymous_bytes, anonymous_bytes + std::max<Bytes>(0, unlisted_bytes));

  const Bytes working_set_bytes = *charge_bytes - figure("total_inactive_file", "inactive_file");
  parts.working_set_bytes = std::max<Bytes>(0, working_set_bytes);
  parts.unreclaimable_bytes =
      std::max<Bytes>(0, working_set_bytes - figure("total_active_file", "active_file") -
                             parts.reclaimable_slab_bytes.value_or(0));
  return parts;
}

void MemoryCgroup::add_events(Cgroup& parts) const {
  const std::string events =
      read_file(folder_ + (version_ == 2 ? "/memory.events" : "/memory.oom_control")).value_or("");
  parts.oom_kills = find_number(events, "oom_kill");
  if (high_bytes_) parts.times_throttled = find_number(events, "high");
}

std::vector<std::int64_t> MemoryCgroup::list_processes(std::size_t most) const {
  std::vector<std::int64_t> pids;
  std::vector<std::string> folders = {folder_};
  for (std::size_t next = 0; next < folders.size() && pids.size() < most; ++next) {
    const std::string folder = folders[next];
    for_each_line(folder + "/cgroup.procs", [&](std::string_view line) {
      if (pids.size() < most) pids.push_back(leading_number(line).value_or(0));
    });
    for_each_entry(folder, [&](std::string_view name, bool is_folder) {
      if (is_folder) folders.push_back(folder + "/" + std::string(name));
      return folders.size() < kMostGroupsListed;
    });
  }
  return pids;
}

}  // namespace memstat::os
