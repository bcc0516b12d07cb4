#include "shim/os/descriptors.hpp"

#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

// Where a child has to look. It lies in one page, which fork copies at one moment.
struct alignas(128) Hints {
  // Opens whose number is not noted yet.
  std::atomic<int> under_way;
  // Each plus 1. They stay after a close, since fork copies descriptors before it copies memory.
  std::array<std::atomic<int>, 16> recent_numbers;
};
constinit Hints hints{};

// Gives whether the descriptor was open.
bool close_if_ours(int number) {
  const long flags = system_call(SYS_fcntl, number, F_GETFL);
  const long marks = flags & (O_RDWR | O_SYNC | kToRead | kToWriteFile | kToWriteStream);
  if (flags >= 0 && (marks == kToRead || marks == kToWriteFile || marks == kToWriteStream))
    system_call(SYS_close, number);
  return flags >= 0;
}

}  // namespace

int open_own(const char* path, int flags) {
  ++hints.under_way;
  const auto number = static_cast<int>(system_call(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0644));
  if (number >= 0) hints.recent_numbers[number % hints.recent_numbers.size()] = number + 1;
  --hints.under_way;
  return number;
}

void close_inherited_descriptors() {
  for (std::atomic<int>& recent : hints.recent_numbers) {
    if (const int number = recent.exchange(0) - 1; number >= 0) close_if_ours(number);
  }
  if (hints.under_way.exchange(0) == 0) return;
  // An open takes the lowest free number, so any gap below it is what the host has closed since.
  constexpr int kLongestGap = 64;
  for (int number = 0, gap = 0; gap < kLongestGap; ++number) {
    gap = close_if_ours(number) ? 0 : gap + 1;
  }
}

std::optional<FileIdentity> identify(int descriptor) {
  struct stat status {};
  if (system_call(SYS_fstat, descriptor, &status) != 0) return std::nullopt;
  return FileIdentity{status.st_dev, status.st_ino};
}

Descriptor::Descriptor(const std::string& path, int flags)
    : number_(open_own(path.c_str(), flags)), identity_(identify(number_)) {
  if (number_ < 0) errno = -number_;
}

int Descriptor::number() const {
  return identity_ && identify(number_) == identity_ ? number_ : -1;
}

long Descriptor::close() {
  if (number_ < 0) return 0;
  const long result = system_call(SYS_close, number());
  number_ = -1;
  return result;
}

}  // namespace memstat::os
