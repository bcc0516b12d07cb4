// The memory cgroup that the process is in, v1 or v2. It allocates, so it is not for hooks.
#pragma once

#include <optional>
#include <string>

#include "report/cgroup.hpp"

namespace memstat::os {

// The group whose limit will be met first: the process's own, or one above it, such as its pod's.
// Having none is common, so it is no exception: a figure is then empty, and problem() tells a user why.
class MemoryCgroup {
 public:
  // Every path is looked up under `root`.
  explicit MemoryCgroup(const std::string& root = "");

  const std::string& problem() const { return problem_; }

  // As it was when the group was found.
  std::optional<Bytes> limit_bytes() const { return limit_bytes_; }
  std::optional<Bytes> read_charge_bytes();
  // The charge without the page cache, which the kernel drops rather than kill.
  std::optional<Bytes> read_unreclaimable_bytes();
  // Page cache and shared memory belong to no one process, so only anonymous memory counts as ours.
  std::optional<Cgroup> read_parts(Bytes own_anonymous_bytes);

 private:
  std::optional<std::string> read_membership(const std::string& path);
  std::optional<std::string> read_statistics();
  void find_folder(const std::string& root, const std::string& group);
  std::nullopt_t fail(std::string problem);

  void find_tightest_limit(const std::string& mount_point);

  int version_ = 0;
  std::string folder_;
  std::optional<Bytes> limit_bytes_;
  std::string problem_;
};

}  // namespace memstat::os
