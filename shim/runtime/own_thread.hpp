// A thread of ours. It runs inside an OwnScope, and is not counted among the host's.
#pragma once

#include <pthread.h>

#include <atomic>

namespace memstat::dump {

class OwnThread {
 public:
  // Only inside an OwnScope. False where no thread could be started.
  bool start(const char* name, void (*work)());
  // Returns once the kernel no longer counts the thread.
  void join();
  // Whether the caller is one. Then it has interrupted none of the host's code.
  static bool is_current();

 private:
  static void* run(void* self);

  const char* name_ = nullptr;
  void (*work_)() = nullptr;
  pthread_t thread_{};
  std::atomic<long> id_{0};
};

}  // namespace memstat::dump
