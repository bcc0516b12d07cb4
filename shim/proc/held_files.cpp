#include "shim/proc/held_files.hpp"

#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <map>
#include <set>

#include "report/units.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/folders.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::os {
namespace {

constexpr std::size_t kMostFoldersTallied = 256;
constexpr std::size_t kMostListed = 8;
constexpr int kMostEntriesWalked = 4000;
constexpr Bytes kLeastMountBytes = kMB;
constexpr Bytes kBoundlessMountBytes = Bytes{1} << 50;

class Tally {
 public:
  void add(std::string_view path, Bytes bytes, bool in_memory) {
    const std::size_t slash = path.rfind('/');
    std::string folder(path.substr(0, std::max<std::size_t>(slash, 1)));
    if (folders_.size() >= kMostFoldersTallied && !folders_.contains({folder, in_memory})) folder = "*";
    auto& [group, largest_bytes] = folders_[{folder, in_memory}];
    if (group.count == 0 || bytes > largest_bytes) group.example = path.substr(slash + 1);
    largest_bytes = std::max(largest_bytes, bytes);
    group.folder = folder;
    group.in_memory = in_memory;
    group.bytes += bytes;
    ++group.count;
  }

  // Beyond the largest few, those in memory share the folder "*", and so do the others.
  std::vector<FileGroup> groups() const {
    std::vector<FileGroup> all;
    all.reserve(folders_.size());
    for (const auto& [key, entry] : folders_) {
      all.push_back(entry.first);
    }
    std::ranges::sort(all, std::greater(), &FileGroup::bytes);
    std::vector<FileGroup> listed;
    for (FileGroup& group : all) {
      if (listed.size() >= kMostListed) group.folder = "*";
      const auto same = std::ranges::find_if(listed, [&](const FileGroup& other) {
        return other.folder == group.folder && other.in_memory == group.in_memory;
      });
      if (same == listed.end()) {
        listed.push_back(group);
      } else {
        same->count += group.count;
        same->bytes += group.bytes;
      }
    }
    std::ranges::sort(listed, std::greater(), &FileGroup::bytes);
    return listed;
  }

 private:
  // With the size of each one's largest file.
  std::map<std::pair<std::string, bool>, std::pair<FileGroup, Bytes>> folders_;
};

struct DeletedFile {
  FileIdentity identity;
  Bytes bytes;
};

// fstat would ask the server of a network file system, and wait for it.
std::optional<DeletedFile> as_deleted_file(int descriptor) {
  struct statx cached {};
  const long result = system_call(SYS_statx, descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC,
                                  STATX_TYPE | STATX_NLINK | STATX_INO | STATX_BLOCKS, &cached);
  if (result == 0 && S_ISREG(cached.stx_mode) && cached.stx_nlink == 0) {
    return DeletedFile{{makedev(cached.stx_dev_major, cached.stx_dev_minor), cached.stx_ino},
                       static_cast<Bytes>(cached.stx_blocks) * S_BLKSIZE};
  }
  if (result != -ENOSYS && result != -EPERM) return std::nullopt;
  struct stat status {};
  if (system_call(SYS_fstat, descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 0) {
    return std::nullopt;
  }
  return DeletedFile{{status.st_dev, status.st_ino}, status.st_blocks * S_BLKSIZE};
}

std::string path_of(int descriptor) {
  const std::string link = std::string(kOwnProc) + "/fd/" + std::to_string(descriptor);
  std::string path(PATH_MAX, '\0');
  path.resize(std::max(0L, system_call(SYS_readlinkat, AT_FDCWD, link.c_str(), path.data(), path.size())));
  constexpr std::string_view kMark = " (deleted)";
  if (path.ends_with(kMark)) path.resize(path.size() - kMark.size());
  return path.starts_with('/') ? path : "*/";
}

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status {};
  const long result =
      system_call(SYS_newfstatat, AT_FDCWD, path.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT);
  return result == 0 ? std::optional(status) : std::nullopt;
}

// Breadth first, so that the top of a large tree is seen.
std::vector<FileGroup> walk(const std::string& top, int& entries_left) {
  const std::optional<struct stat> mount = status_of(top);
  const auto user = static_cast<uid_t>(system_call(SYS_geteuid));
  Tally tally;
  std::vector<std::string> folders = {top};
  for (std::size_t next = 0; mount && next < folders.size() && entries_left > 0; ++next) {
    const std::string folder = folders[next];
    for_each_entry(folder, [&](std::string_view name, bool is_folder) {
      const std::string path = (folder == "/" ? "/" : folder + "/") + std::string(name);
      const std::optional<struct stat> status = status_of(path);
      if (status && status->st_dev == mount->st_dev) {
        if (is_folder) folders.push_back(path);
        if (S_ISREG(status->st_mode) && status->st_uid == user) {
          tally.add(path, status->st_blocks * S_BLKSIZE, true);
        }
      }
      return --entries_left > 0;
    });
  }
  return tally.groups();
}

}  // namespace

// Listing /proc's folder of descriptors would charge the cgroup for an inode for each.
std::optional<std::vector<FileGroup>> list_deleted_files(int ignored_descriptor) {
  const auto slots = find_number(read_file(std::string(kOwnProc) + "/status").value_or(""), "FDSize:");
  if (!slots) return std::nullopt;
  Tally tally;
  std::set<FileIdentity> seen;
  for (int descriptor = 0; descriptor < *slots; ++descriptor) {
    const std::optional<DeletedFile> file = as_deleted_file(descriptor);
    if (!file || descriptor == ignored_descriptor || !seen.insert(file->identity).second) continue;
    // Only files in memory have seals to ask for. Unlike fstatfs, this never waits for a server.
    const bool in_memory = system_call(SYS_fcntl, descriptor, F_GET_SEALS) >= 0;
    tally.add(path_of(descriptor), file->bytes, in_memory);
  }
  return tally.groups();
}

std::vector<TmpfsMount> list_tmpfs_mounts() {
  std::vector<TmpfsMount> mounts;
  std::set<std::string> devices;
  for_each_mount(std::string(kOwnProc) + "/mountinfo", [&](const Mount& mount) {
    if (mount.type != "tmpfs" || devices.contains(mount.device)) return;
    // A later mount can hide this one, and a single file can be mounted too.
    const std::optional<struct stat> status = status_of(mount.point);
    if (!status || !S_ISDIR(status->st_mode) ||
        mount.device != std::to_string(major(status->st_dev)) + ":" + std::to_string(minor(status->st_dev))) {
      return;
    }
    devices.insert(mount.device);
    struct statfs space {};
    if (system_call(SYS_statfs, mount.point.c_str(), &space) != 0) return;
    TmpfsMount found{.path = mount.point,
                     .used_bytes = static_cast<Bytes>(space.f_blocks - space.f_bfree) * space.f_bsize};
    if (space.f_blocks < static_cast<std::uint64_t>(kBoundlessMountBytes / space.f_bsize)) {
      found.size_bytes = static_cast<Bytes>(space.f_blocks) * space.f_bsize;
    }
    if (found.used_bytes >= kLeastMountBytes) mounts.push_back(std::move(found));
  });
  std::ranges::sort(mounts, std::greater(), &TmpfsMount::used_bytes);
  mounts.resize(std::min(mounts.size(), kMostListed));
  return mounts;
}

void add_fullest_folders(std::vector<TmpfsMount>& mounts) {
  int entries_left = kMostEntriesWalked;
  for (TmpfsMount& mount : mounts) {
    mount.folders = walk(mount.path, entries_left);
  }
}

}  // namespace memstat::os
