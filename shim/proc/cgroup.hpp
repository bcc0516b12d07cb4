// The memory cgroup that the process is in, v1 or v2. It allocates, so it is not for hooks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/cgroup.hpp"

namespace memstat::os {

// The group whose limit will be met first: the process's own, or one above it, such as its pod's.
// Having none is common, so it is no exception: a figure is then empty, and problem() tells a user why.
class MemoryCgroup {
 public:
  // Every path is looked up under `root`.
  explicit MemoryCgroup(std::string root = "");

  const std::string& problem() const { return problem_; }

  // By memory.max or memory.high, when the group was found.
  bool is_limited() const { return limit_bytes_ || high_bytes_; }

  std::optional<Bytes> read_charge_bytes();
  // Page cache and shared memory belong to no one process, so only anonymous memory counts as ours.
  // It leaves out the events and the other processes' names.
  std::optional<Cgroup> read_parts(Bytes own_anonymous_bytes);
  void add_events(Cgroup& parts) const;
  // The processes of the group and of those below it. One outside our pid namespace is 0.
  std::vector<std::int64_t> list_processes(std::size_t most) const;

 private:
  std::optional<std::string> read_membership();
  std::optional<std::string> read_statistics();
  void find_folder(const std::string& group);
  void find_tightest_limit(const std::string& mount_point);
  void find_swap_limit(const std::string& own_folder, const std::string& mount_point);
  void add_kernel(Cgroup& parts, std::string_view statistics) const;
  void add_swap(Cgroup& parts, std::string_view statistics) const;
  std::nullopt_t fail(std::string problem);

  std::string root_;
  int version_ = 0;
  std::string folder_;
  std::optional<Bytes> limit_bytes_;
  std::optional<Bytes> high_bytes_;
  // Empty where the machine has no swap.
  std::optional<Bytes> swap_limit_bytes_;
  std::string problem_;
};

}  // namespace memstat::os
