// What the cgroup is charged, and the files that hold memory outside the process.
#include <fmt/format.h>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

std::string share_of(Bytes bytes, Bytes whole_bytes, std::string_view whole, const Page& page) {
  return fmt::format("{}% of {} of {}", 100 * bytes / whole_bytes, whole, page.amount(whole_bytes));
}

std::string describe_others(const Cgroup& cgroup) {
  std::string names;
  for (const ProcessGroup& group : cgroup.other_processes) {
    names +=
        (names.empty() ? "" : ", ") + group.name + (group.count > 1 ? fmt::format(" ({})", group.count) : "");
  }
  return names;
}

void write_charge(const Cgroup& cgroup, const Page& page) {
  page.heading(fmt::format("cgroup (v{})", cgroup.version));
  page.row("this process", cgroup.process_bytes);
  page.row("other processes", cgroup.other_processes_bytes, describe_others(cgroup));
  page.row("page cache", cgroup.page_cache_bytes);
  page.row("shared memory", cgroup.shared_memory_bytes);
  if (cgroup.kernel_bytes) {
    const std::optional<Bytes> slab_bytes = cgroup.reclaimable_slab_bytes;
    page.row("kernel", *cgroup.kernel_bytes, slab_bytes ? "reclaimable: " + page.amount(*slab_bytes) : "");
  }
  const Bytes limit_bytes = cgroup.limit_bytes.value_or(0);
  page.row("charged", cgroup.charge_bytes,
           limit_bytes > 0 ? share_of(cgroup.charge_bytes, limit_bytes, "the limit", page) : "no limit");
}

void write_terms(const Snapshot& snapshot, const Cgroup& cgroup, const Page& page) {
  const auto write = [&](std::string_view label, std::optional<Bytes> bytes) {
    if (bytes) page.line("  {}: {}", label, page.amount(*bytes));
  };
  write("Working set", cgroup.working_set_bytes);
  write("Cannot be dropped", cgroup.unreclaimable_bytes);
  write("Throttled above memory.high", cgroup.high_bytes);
  if (cgroup.swap_bytes > 0 || cgroup.swap_left_bytes > 0) {
    write("In swap", cgroup.swap_bytes);
    write("Swap left", cgroup.swap_left_bytes);
  }
  if (snapshot.jvm_sizing) write("Maximum heap", snapshot.jvm_sizing->max_heap_bytes);
  if (cgroup.times_throttled > 0) page.line("  Times throttled: {}", cgroup.times_throttled.value_or(0));
  if (cgroup.oom_kills > 0) page.line("  Processes killed for memory: {}", cgroup.oom_kills.value_or(0));
}

std::string describe_files(const FileGroup& files) {
  return fmt::format("{} in {}, such as {}", files.count, files.folder, files.example);
}

void write_files(const Snapshot& snapshot, const Page& page) {
  page.heading("files outside RSS");
  for (const TmpfsMount& mount : snapshot.tmpfs_mounts) {
    page.row("tmpfs", mount.used_bytes, mount.path);
    for (const FileGroup& files : mount.folders) {
      if (page.is_visible(files.bytes)) page.row("  files", files.bytes, describe_files(files));
    }
  }
  for (const FileGroup& files : snapshot.deleted_files) {
    page.row("deleted, open", files.bytes, describe_files(files) + (files.in_memory ? "" : ", on disk"));
  }
}

}  // namespace

void write_cgroup(const Snapshot& snapshot, const Page& page) {
  if (snapshot.cgroup) {
    write_charge(*snapshot.cgroup, page);
    write_terms(snapshot, *snapshot.cgroup, page);
  }
  if (!snapshot.tmpfs_mounts.empty() || !snapshot.deleted_files.empty()) write_files(snapshot, page);
}

}  // namespace memstat
