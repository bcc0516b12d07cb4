// What the process's cgroup is charged, and the files that hold memory outside the process.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/usage.hpp"

namespace memstat {

// Processes of one name.
struct ProcessGroup {
  std::string name;
  Count count = 0;
  // Resident anonymous memory. Pages that a fork shares are counted for each process.
  Bytes bytes = 0;
  bool operator==(const ProcessGroup&) const = default;
};

struct Cgroup {
  int version = 0;
  // Where the kernel kills.
  std::optional<Bytes> limit_bytes;
  Bytes charge_bytes = 0;
  // The parts of the charge.
  Bytes process_bytes = 0;
  Bytes other_processes_bytes = 0;
  Bytes page_cache_bytes = 0;
  Bytes shared_memory_bytes = 0;
  std::optional<Bytes> kernel_bytes;
  // Parts of kernel_bytes, which only v2 tells.
  std::optional<Bytes> reclaimable_slab_bytes;
  std::optional<Bytes> socket_bytes;
  std::optional<Bytes> kernel_stack_bytes;
  std::optional<Bytes> page_table_bytes;
  // The charge without what the kernel drops before it kills: page cache and reclaimable slab.
  std::optional<Bytes> unreclaimable_bytes;
  // The charge without inactive page cache. The kubelet evicts by it.
  std::optional<Bytes> working_set_bytes;
  // v2's memory.high, above which the kernel throttles and does not kill, and how often it has.
  std::optional<Bytes> high_bytes;
  std::optional<Count> times_throttled;
  // Processes of the group that the kernel has killed for memory.
  std::optional<Count> oom_kills;
  // Swapped out, and so no part of the charge.
  std::optional<Bytes> swap_bytes;
  // How much more may be swapped out, by the group's limit and the machine's free swap.
  std::optional<Bytes> swap_left_bytes;
  // The largest few, largest first.
  std::vector<ProcessGroup> other_processes;
  bool operator==(const Cgroup&) const = default;
};

// What a timeline keeps of a Cgroup: the parts that the kernel cannot drop.
struct CgroupLevels {
  Bytes unreclaimable_bytes = 0;
  Bytes process_bytes = 0;
  Bytes other_processes_bytes = 0;
  Bytes shared_memory_bytes = 0;
  // Without reclaimable slab.
  Bytes kernel_bytes = 0;
  Bytes swap_bytes = 0;
  bool operator==(const CgroupLevels&) const = default;
};

// Files of one folder.
struct FileGroup {
  std::string folder;
  // The name of the largest.
  std::string example;
  Count count = 0;
  // As allocated, so without holes.
  Bytes bytes = 0;
  // On a tmpfs, or from memfd_create.
  bool in_memory = false;
  bool operator==(const FileGroup&) const = default;
};

// A tmpfs that the process can see. Other cgroups may be charged for some of it.
struct TmpfsMount {
  std::string path;
  // With the files that are deleted but still open.
  Bytes used_bytes = 0;
  std::optional<Bytes> size_bytes;
  // The fullest few folders, fullest first. Only some thousand files are looked at.
  std::vector<FileGroup> folders;
  bool operator==(const TmpfsMount&) const = default;
};

}  // namespace memstat
