// A thread of ours. It runs inside an OwnScope, and is not counted among the host's.
#pragma once

#include <pthread.h>

#include <atomic>
#include <optional>

#include "shim/os/own_memory.hpp"

namespace memstat::dump {

class OwnThread {
 public:
  // The host's static TLS comes out of each thread's stack. It takes the loader's lock, so call it at the
  // start.
  static void measure_thread_storage();

  // Only inside an OwnScope. Gives 0 or an errno.
  int start(const char* name, void (*work)());
  // True once the kernel no longer counts the thread. False where it is stuck, as on a file system that
  // hangs.
  bool join();
  // Whether the caller is one. Then it has interrupted none of the host's code.
  static bool is_current();

 private:
  static void* run(void* self);

  const char* name_ = nullptr;
  void (*work_)() = nullptr;
  // Ours, so that the host's mlockall passes it over.
  std::optional<os::SideStack> stack_;
  pthread_t thread_{};
  std::atomic<long> id_{0};
};

}  // namespace memstat::dump
