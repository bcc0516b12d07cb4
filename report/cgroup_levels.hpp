#pragma once

#include <algorithm>

#include "report/cgroup.hpp"

namespace memstat {

// It serves for the dumps of earlier releases too, which lack the finer figures.
inline CgroupLevels levels_of(const Cgroup& cgroup) {
  const auto less = [](Bytes whole, Bytes part) { return std::max<Bytes>(0, whole - part); };
  return {.unreclaimable_bytes =
              cgroup.unreclaimable_bytes.value_or(less(cgroup.charge_bytes, cgroup.page_cache_bytes)),
          .process_bytes = cgroup.process_bytes,
          .other_processes_bytes = cgroup.other_processes_bytes,
          .shared_memory_bytes = cgroup.shared_memory_bytes,
          .kernel_bytes = less(cgroup.kernel_bytes.value_or(0), cgroup.reclaimable_slab_bytes.value_or(0)),
          .swap_bytes = cgroup.swap_bytes.value_or(0)};
}

}  // namespace memstat
