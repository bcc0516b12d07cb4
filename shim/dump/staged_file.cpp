#include "shim/dump/staged_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>
#include <stdexcept>
#include <utility>

#include "shim/os/system.hpp"

namespace memstat::dump {
namespace {

constexpr std::size_t kBufferBytes = 32 << 10;

}  // namespace

StagedFile::StagedFile(std::string path)
    : path_(std::move(path)),
      staging_path_(fmt::format("{}.{:x}.tmp", path_, os::clock_ns(CLOCK_REALTIME))),
      file_(staging_path_, os::kToWriteFile | O_CREAT | O_EXCL) {
  if (!file_) check(-errno);
}

StagedFile::~StagedFile() {
  if (!published_) os::system_call(SYS_unlinkat, AT_FDCWD, staging_path_.c_str(), 0);
}

void StagedFile::check(long result) const {
  if (result >= 0) return;
  throw std::runtime_error(
      fmt::format("cannot write {}: {}", path_, os::describe_error(static_cast<int>(-result))));
}

void StagedFile::write(std::string_view text) {
  if (buffer_.size() + text.size() > kBufferBytes) flush();
  buffer_ += text;
}

void StagedFile::flush() {
  check(-os::write_all(file_.number(), buffer_));
  buffer_.clear();
}

void StagedFile::finish() {
  if (!file_) return;
  flush();
  check(file_.close());
}

void StagedFile::publish() {
  finish();
  check(os::system_call(SYS_renameat, AT_FDCWD, staging_path_.c_str(), AT_FDCWD, path_.c_str()));
  published_ = true;
}

}  // namespace memstat::dump
