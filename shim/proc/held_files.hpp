// Files that take up memory or disk outside the process's RSS. These allocate, so they are not for hooks.
#pragma once

#include <optional>
#include <vector>

#include "report/cgroup.hpp"

namespace memstat::os {

// Those that are deleted but open in this process, by folder, largest first. Empty where /proc cannot be
// read. No descriptor is opened or closed for them, which would drop the host's locks.
std::optional<std::vector<FileGroup>> list_deleted_files(int ignored_descriptor);

// Those that hold a megabyte or more, fullest first.
std::vector<TmpfsMount> list_tmpfs_mounts();
// Finds the fullest folders of the mounts. Only this user's files are counted and named.
void add_fullest_folders(std::vector<TmpfsMount>& mounts);

}  // namespace memstat::os
