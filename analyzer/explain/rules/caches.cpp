// A cgroup that looks full, but of what the kernel drops when it needs the room. That is no alarm.
#include <fmt/format.h>

#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/rules.hpp"

namespace memstat::explanation {

std::vector<Finding> rules::caches(const Facts& facts) {
  const Cgroup cgroup = facts.last().cgroup.value_or(Cgroup());
  const Bytes ceiling_bytes = first_ceiling_of(facts.last());
  if (ceiling_bytes == 0 || cgroup.charge_bytes < ceiling_bytes / 10 * 9) return {};

  std::vector<Finding> findings;
  const auto consider = [&](const char* owner, const char* what, Bytes bytes) {
    if (bytes < ceiling_bytes / 5) return;
    // It has reached the limit, and can grow no further.
    Finding finding{
        .kind = FindingKind::outside_process,
        .owner = owner,
        .bytes = bytes,
        .levelled = true,
        .summary = fmt::format("The cgroup looks full, but {} of it is {}.", format_size(bytes), what),
        .advice = {"The kernel drops this before it kills. Alert on the charge without it."}};
    if (cgroup.working_set_bytes >= ceiling_bytes / 5 * 4 && !facts.is_near_limit) {
      finding.advice.emplace_back(
          "The kubelet counts much of it in the working set, though. When its node runs short, it evicts "
          "first "
          "the pods whose working set is above their request, so set the request to the limit.");
    }
    findings.push_back(std::move(finding));
  };
  consider(owner::kPageCache, "cached file contents", cgroup.page_cache_bytes);
  consider(owner::kKernel, "the kernel's cache of file names and inodes",
           cgroup.reclaimable_slab_bytes.value_or(0));
  return findings;
}

}  // namespace memstat::explanation
