// The kernel's own memory for the cgroup, without what it is known to be able to drop.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/rules.hpp"

namespace memstat::explanation {
namespace {

struct Use {
  std::optional<Bytes> Cgroup::*bytes;
  const char* name;
  const char* advice;
};

constexpr std::array kUses = {
    Use{&Cgroup::socket_bytes, "socket buffers",
        "Find the sockets with full queues by `ss -tm`. Close those that nobody reads, and bound their "
        "number."},
    Use{&Cgroup::kernel_stack_bytes, "threads' kernel stacks", "Bound the number of threads and processes."},
    Use{&Cgroup::page_table_bytes, "page tables",
        "Page tables grow with the address space that is touched. Unmap files that are no longer read."},
};

}  // namespace

std::vector<Finding> rules::kernel(const Facts& facts) {
  std::optional<Finding> finding = growth_outside(facts, owner::kKernel, "The kernel's memory for the cgroup",
                                                  &CgroupLevels::kernel_bytes);
  if (!finding) return {};
  const Cgroup cgroup = facts.last().cgroup.value_or(Cgroup());
  if (!cgroup.reclaimable_slab_bytes) {
    finding->evidence.emplace_back(
        "This dump does not tell how much of it the kernel can drop, as no dump under cgroup v1 does.");
    finding->advice = {
        "Looking up many file names fills the dentry cache, which is dropped before a kill. Threads, pipes "
        "and "
        "open files are not. `slabtop` on the node tells which it is."};
    return {*finding};
  }
  for (const Use& use : kUses) {
    const Bytes bytes = (cgroup.*use.bytes).value_or(0);
    if (bytes < finding->bytes / 4) continue;
    finding->evidence.push_back(fmt::format("{} of it is {}.", format_size(bytes), use.name));
    finding->advice.emplace_back(use.advice);
  }
  if (finding->advice.empty()) {
    finding->advice = {
        "It is neither sockets' buffers nor threads. Count the open descriptors in /proc/PID/fd: pipes, "
        "epoll "
        "sets and file watches all take kernel memory."};
  }
  return {*finding};
}

}  // namespace memstat::explanation
