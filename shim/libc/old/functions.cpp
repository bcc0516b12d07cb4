// What code that was compiled for a newer glibc needs and 2.17 lacks. Only the portable library and command
// have it. The linker sends each use of NAME to __wrap_NAME, and __real_NAME is glibc's, where that has one.
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "shim/libc/libc.hpp"

extern "C" {

[[gnu::weak, gnu::visibility("default")]] extern char __real___libc_single_threaded;
[[gnu::visibility("default")]] extern const char* const _sys_errlist[];
[[gnu::visibility("default")]] extern const int _sys_nerr;

// The C++ library then always counts references atomically.
char __wrap___libc_single_threaded = 0;

const char* __wrap_strerrordesc_np(int error) {
  return error >= 0 && error < _sys_nerr ? _sys_errlist[error] : nullptr;
}

int __wrap_fcntl64(int descriptor, int command, void* argument) {
  return fcntl(descriptor, command, argument);
}

int __wrap_stat64(const char* path, struct stat* status) {
  return static_cast<int>(syscall(SYS_newfstatat, AT_FDCWD, path, status, 0));
}

int __wrap_lstat64(const char* path, struct stat* status) {
  return static_cast<int>(syscall(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW));
}

[[gnu::alias("__wrap_stat64")]] int __wrap_stat(const char* path, struct stat* status);
[[gnu::alias("__wrap_lstat64")]] int __wrap_lstat(const char* path, struct stat* status);

int __wrap_fstat64(int descriptor, struct stat* status) {
  return static_cast<int>(syscall(SYS_fstat, descriptor, status));
}

int __wrap_getentropy(void* into, std::size_t bytes) {
  const int device = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
  if (device < 0) return -1;
  const bool is_filled = read(device, into, bytes) == static_cast<ssize_t>(bytes);
  close(device);
  return is_filled ? 0 : -1;
}

std::uint32_t __wrap_arc4random() {
  std::uint32_t value = 0;
  if (__wrap_getentropy(&value, sizeof value) != 0) std::abort();
  return value;
}

}  // extern "C"

// In place of the one in glibc.cpp, which would read the constant above.
bool memstat::os::is_single_threaded() {
  return &__real___libc_single_threaded != nullptr && __real___libc_single_threaded != 0;
}
