// Keeping spare descriptors would harm hosts that close all of theirs, or that take checkpoints. Instead a
// short-lived thread gets a copy of the table, and closes some of its copies.
#include "shim/os/descriptor_limit.hpp"

#include <sched.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "shim/os/descriptors.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

constexpr int kNeeded = 4;
// Left for the frames of the thread that waits.
constexpr std::size_t kGapBytes = 16 << 10;

bool is_at_limit() {
  std::array<int, kNeeded> opened{};
  for (int& descriptor : opened) {
    descriptor = open_own("/proc/self", kToRead);
  }
  for (const int descriptor : opened) {
    if (descriptor >= 0) system_call(SYS_close, descriptor);
  }
  return opened.back() == -EMFILE;
}

int make_room_and_run(void* work) {
  for (int descriptor = STDERR_FILENO + 1; descriptor <= STDERR_FILENO + 2 * kNeeded; ++descriptor) {
    system_call(SYS_close, descriptor);
  }
  (*static_cast<const std::function<void()>*>(work))();
  // Before glibc 2.26, a return would end the whole process.
  return static_cast<int>(system_call(SYS_exit, 0));
}

}  // namespace

void run_with_free_descriptors(const std::function<void()>& work) {
  // The caller stands still meanwhile, so the thread can use its stack and its thread-local storage.
  constexpr int kFlags = CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_VFORK;
  void* top = static_cast<char*>(__builtin_frame_address(0)) - kGapBytes;
  if (!is_at_limit() || clone(make_room_and_run, top, kFlags, const_cast<std::function<void()>*>(&work)) < 0)
    work();
}

}  // namespace memstat::os
