#include "shim/dump/rotation.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "shim/os/system.hpp"

namespace memstat::dump {

Rotation::Identity Rotation::identify(const std::string& path) {
  struct stat status {};
  if (os::system_call(SYS_newfstatat, AT_FDCWD, path.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return {};
  return {{static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec,
           status.st_mtim.tv_nsec}};
}

void Rotation::add(const std::string& prefix) {
  if (first_prefix_.empty()) first_prefix_ = prefix;
  // A pattern without %n can give the same name again.
  if (prefix == first_prefix_) return;
  if (!dumps_.empty() && dumps_.back().prefix == prefix) dumps_.pop_back();
  dumps_.push_back({prefix, identify(prefix + ".txt"), identify(prefix + ".json")});
  if (dumps_.size() <= last_kept_) return;

  const auto remove = [](const std::string& path, const Identity& written) {
    if (written && identify(path) == written) os::system_call(SYS_unlinkat, AT_FDCWD, path.c_str(), 0);
  };
  // The text first, since it is the sign that both files are there.
  const Dump& oldest = dumps_.front();
  remove(oldest.prefix + ".txt", oldest.text);
  remove(oldest.prefix + ".json", oldest.json);
  dumps_.pop_front();
}

}  // namespace memstat::dump
