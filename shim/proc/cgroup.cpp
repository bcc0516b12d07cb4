// The files are those of the kernel's admin guide: cgroup-v2.rst and cgroup-v1/memory.rst.
#include "shim/proc/cgroup.hpp"

#include <algorithm>

#include "shim/os/files.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::os {
namespace {

// v1 writes "no limit" as a number near 2^63.
constexpr Bytes kUnlimitedBytes = Bytes{1} << 62;

struct Mount {
  std::string point;
  // The process's group, below the mount point.
  std::string group;
};

bool lists_memory(std::string_view names) {
  while (!names.empty()) {
    if (take_word(names, ',') == "memory") return true;
  }
  return false;
}

// mountinfo writes a blank or a backslash in octal, as \040.
std::string unescape_path(std::string_view text) {
  std::string path(take_word(text, '\\'));
  while (text.size() >= 3) {
    path += static_cast<char>(leading_number(text.substr(0, 3), 8).value_or('?'));
    text.remove_prefix(3);
    path += take_word(text, '\\');
  }
  return path;
}

// A line is "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS". In a container, ROOT is often the
// group itself.
std::optional<Mount> parse_mount(std::string_view line, int version, const std::string& group) {
  std::string_view kind = line.substr(std::min(line.size(), line.find(" - ")));
  kind.remove_prefix(std::min<std::size_t>(kind.size(), 3));
  const std::string_view type = take_word(kind);
  take_word(kind);
  if (version == 2 ? type != "cgroup2" : type != "cgroup" || !lists_memory(kind)) return std::nullopt;
  for (int skipped = 0; skipped < 3; ++skipped) {
    take_word(line);
  }
  std::string top = unescape_path(take_word(line));
  if (top == "/") top.clear();
  if (!(group + "/").starts_with(top + "/")) return std::nullopt;
  Mount mount{unescape_path(take_word(line)), group.substr(top.size())};
  if (mount.group.starts_with("/..")) return std::nullopt;
  return mount;
}

Bytes sum_of(std::string_view statistics, std::initializer_list<std::string_view> keys) {
  Bytes bytes = 0;
  for (const std::string_view key : keys) {
    bytes += find_number(statistics, key).value_or(0);
  }
  return bytes;
}

}  // namespace

MemoryCgroup::MemoryCgroup(const std::string& root) {
  if (const auto group = read_membership(root + std::string(kOwnProc) + "/cgroup")) find_folder(root, *group);
}

std::nullopt_t MemoryCgroup::fail(std::string problem) {
  problem_ = std::move(problem);
  return std::nullopt;
}

// Where both versions are mounted, the controller is v1's if v1 lists it.
std::optional<std::string> MemoryCgroup::read_membership(const std::string& path) {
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

void MemoryCgroup::find_folder(const std::string& root, const std::string& group) {
  const std::string path = root + std::string(kOwnProc) + "/mountinfo";
  std::optional<Mount> widest;
  const bool was_read = for_each_line(path, [&](std::string_view line) {
    std::optional<Mount> mount = parse_mount(line, version_, group);
    if (mount && (!widest || mount->group.size() > widest->group.size())) widest = std::move(mount);
  });
  if (!widest) {
    problem_ = was_read ? "the process's memory cgroup is not mounted" : describe_failed_read(path);
    return;
  }
  folder_ = root + widest->point + widest->group;
  find_tightest_limit(root + widest->point);
}

void MemoryCgroup::find_tightest_limit(const std::string& mount_point) {
  const auto is_tighter = [&](std::optional<Bytes> limit) {
    return limit && *limit < limit_bytes_.value_or(kUnlimitedBytes);
  };
  bool has_controller = false;
  for (std::string folder = folder_; folder.size() >= mount_point.size(); folder.resize(folder.rfind('/'))) {
    // In v2, a group for which the controller is not enabled has no such file, and its parent is charged.
    const std::optional<std::string> text =
        read_file(folder + (version_ == 2 ? "/memory.max" : "/memory.limit_in_bytes"));
    if (text && (!has_controller || is_tighter(leading_number(*text)))) folder_ = folder;
    if (text && is_tighter(leading_number(*text))) limit_bytes_ = leading_number(*text);
    has_controller = has_controller || text;
    if (folder.size() == mount_point.size()) break;
  }
  if (version_ == 2) return;
  // v1 also tells of a limit above the part of the tree that is mounted.
  const std::optional<Bytes> inherited =
      find_number(read_file(folder_ + "/memory.stat").value_or(""), "hierarchical_memory_limit");
  if (is_tighter(inherited)) limit_bytes_ = inherited;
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

std::optional<Bytes> MemoryCgroup::read_unreclaimable_bytes() {
  const std::optional<std::string> statistics = read_statistics();
  const std::optional<Bytes> charge_bytes = read_charge_bytes();
  if (!statistics || !charge_bytes) return std::nullopt;
  const Bytes cache_bytes = version_ == 2 ? sum_of(*statistics, {"active_file", "inactive_file"})
                                          : sum_of(*statistics, {"total_active_file", "total_inactive_file"});
  return std::max<Bytes>(0, *charge_bytes - cache_bytes);
}

std::optional<Cgroup> MemoryCgroup::read_parts(Bytes own_anonymous_bytes) {
  const std::optional<std::string> text = read_statistics();
  const std::optional<Bytes> charge_bytes = read_charge_bytes();
  if (!text || !charge_bytes) return std::nullopt;
  const std::string_view statistics = *text;
  const auto figure = [&](std::string_view v1_key, std::string_view v2_key) {
    return find_number(statistics, version_ == 2 ? v2_key : v1_key).value_or(0);
  };
  Cgroup parts{.version = version_, .limit_bytes = limit_bytes_, .charge_bytes = *charge_bytes};
  const Bytes anonymous_bytes = figure("total_rss", "anon");
  parts.process_bytes = std::min(own_anonymous_bytes, anonymous_bytes);
  parts.other_processes_bytes = anonymous_bytes - parts.process_bytes;
  parts.shared_memory_bytes = figure("total_shmem", "shmem");
  parts.page_cache_bytes = std::max<Bytes>(0, figure("total_cache", "file") - parts.shared_memory_bytes);
  if (version_ == 1) {
    parts.kernel_bytes = read_number(folder_ + "/memory.kmem.usage_in_bytes");
  } else if (find_number(statistics, "kernel")) {
    parts.kernel_bytes = sum_of(statistics, {"kernel", "sock"});
  } else {
    // Before Linux 5.18 there are only the parts.
    parts.kernel_bytes = sum_of(statistics, {"kernel_stack", "pagetables", "percpu", "slab", "sock"});
  }
  return parts;
}

}  // namespace memstat::os
