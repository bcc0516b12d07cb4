// Other processes in the cgroup. They may be unrelated, so they matter only near its limit.
#include <fmt/format.h>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {

std::vector<Finding> rules::other_processes(const Facts& facts) {
  if (!facts.is_near_limit) return {};
  std::optional<Finding> finding = growth_outside(
      facts, owner::kOtherProcesses, "The cgroup's other processes", &CgroupLevels::other_processes_bytes);
  if (!finding) return {};
  const Cgroup cgroup = facts.last().cgroup.value_or(Cgroup());
  for (const ProcessGroup& group : cgroup.other_processes) {
    if (group.bytes < finding->bytes / 5) break;
    finding->evidence.push_back(fmt::format("{} is in {} named {}.", format_size(group.bytes),
                                            counted(group.count, "process"), group.name));
  }
  finding->advice = {
      "Children that never end, probes and debugging shells all share the limit. End or bound them, or give "
      "them "
      "a container of their own. The kernel kills the largest process, which need not be the one that grew."};
  return {*finding};
}

}  // namespace memstat::explanation
