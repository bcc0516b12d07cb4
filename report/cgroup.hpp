// What the process's cgroup is charged.
#pragma once

#include <optional>

#include "report/usage.hpp"

namespace memstat {

struct Cgroup {
  int version = 0;
  std::optional<Bytes> limit_bytes;
  Bytes charge_bytes = 0;
  // The parts of the charge.
  Bytes process_bytes = 0;
  Bytes other_processes_bytes = 0;
  Bytes page_cache_bytes = 0;
  Bytes shared_memory_bytes = 0;
  std::optional<Bytes> kernel_bytes;
  bool operator==(const Cgroup&) const = default;
};

}  // namespace memstat
