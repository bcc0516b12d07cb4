#include "analyzer/attach/shared_folder.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace memstat {
namespace {

namespace fs = std::filesystem;

fs::path choose_parent(const Target& target) {
  const Target::AsUser user(target);
  for (const char* path : {"/tmp", "/var/tmp", "/dev/shm"}) {
    const Descriptor folder = target.locate(path);
    struct statvfs mount {};
    if (fstatvfs(folder.number(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) == 0 &&
        eaccess(folder.path().c_str(), W_OK) == 0)
      return path;
  }
  return "/tmp";
}

}  // namespace

SharedFolder::SharedFolder(const Target& target)
    : target_(target), path_(create(choose_parent(target))), folder_(target.locate(path_)) {}

fs::path SharedFolder::create(const fs::path& parent) const {
  const Target::AsUser user(target_);
  const Descriptor folder = target_.locate(parent);
  std::string name = folder.path() / "memstat-XXXXXX";
  if (mkdtemp(name.data()) != nullptr) return parent / fs::path(name).filename();
  target_.refuse(fmt::format("its {} cannot be written ({}); mount a tmpfs or an emptyDir there",
                             parent.string(), std::strerror(errno)));
}

SharedFolder::~SharedFolder() {
  const Target::AsUser user(target_);
  const Descriptor parent = target_.locate(path_.parent_path());
  for (const std::string& name : names_) {
    unlinkat(folder_.number(), name.c_str(), 0);
  }
  unlinkat(parent.number(), path_.filename().c_str(), AT_REMOVEDIR);
}

std::string SharedFolder::write(const std::string& name, const std::string& content) {
  const Target::AsUser user(target_);
  // A new file, and never a link: a target that runs as root could lead us out of its container.
  const Descriptor file(
      openat(folder_.number(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  names_.push_back(name);
  if (file && std::ofstream(file.path(), std::ios::binary) << content << std::flush) return path_ / name;
  target_.refuse(fmt::format("cannot write {} KB to its {} ({}); make room there", content.size() / 1024 + 1,
                             path_.parent_path().string(), std::strerror(errno)));
}

std::string SharedFolder::read(const std::string& name) const {
  const Target::AsUser user(target_);
  constexpr std::size_t kMostBytes = 256 << 20;
  return folder_.read(name, kMostBytes);
}

std::string SharedFolder::share(const fs::path& file) {
  const Descriptor ours(open(file.c_str(), O_PATH | O_CLOEXEC));
  {
    const Target::AsUser user(target_);
    const Descriptor theirs = target_.locate(file);
    std::error_code absent;
    if (fs::equivalent(ours.path(), theirs.path(), absent) && eaccess(theirs.path().c_str(), R_OK) == 0)
      return file;
  }
  return write(file.filename(), read_whole(file));
}

}  // namespace memstat
