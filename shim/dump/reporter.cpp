#include "shim/dump/reporter.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include <atomic>

#include "shim/dump/config.hpp"
#include "shim/dump/dump.hpp"
#include "shim/dump/periodic.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

namespace memstat::dump {
namespace {

// Dumps run on a stack of their own, but the host's static TLS comes out of this one.
constexpr std::size_t kStackBytes = 1 << 20;

constinit os::Lock lock;
constinit pthread_t thread{};
constinit std::atomic<long> thread_id{0};
constinit std::atomic<bool> running{false};
constinit std::atomic<std::uint32_t> wake_ups{0};

void answer_requests() {
  run_exclusively(answer_dump_request);
}

void* report(void*) {
  const os::OwnScope scope;
  thread_id = os::system_call(SYS_gettid);
  os::system_call(SYS_prctl, PR_SET_NAME, +"memstat");
  for (bool last_round = false; !last_round;) {
    const std::uint32_t seen = wake_ups;
    last_round = !running;
    answer_requests();
    std::int64_t pause_ns = os::kSecondNs;
    run_exclusively([&] { pause_ns = run_periodic_work(); });
    if (!last_round) os::futex_wait(wake_ups, seen, pause_ns);
  }
  return nullptr;
}

void nudge() {
  ++wake_ups;
  os::futex_wake(wake_ups);
}

}  // namespace

void start_reporter() {
  if (running || !is_own_process()) return;
  const os::Guard guard(lock);
  if (running.exchange(true)) return;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // Inside an OwnScope this only forwards, and the thread inherits our blocked signals.
  if (pthread_create(&thread, &attributes, report, nullptr) != 0) running = false;
  pthread_attr_destroy(&attributes);
}

bool stop_reporter() {
  if (!running || !is_own_process()) return false;
  const os::Guard guard(lock);
  if (!running.exchange(false)) return false;
  nudge();
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_join(thread, nullptr);
  pthread_setcancelstate(cancel_state, nullptr);
  // A thread can be joined a moment before it has left the process.
  while (os::system_call(SYS_tgkill, os::system_call(SYS_getpid), thread_id.load(), 0) == 0) {
    sched_yield();
  }
  return true;
}

void wake_reporter() {
  if (running) {
    nudge();
  } else {
    answer_requests();
  }
}

void forget_reporter_after_fork() {
  running = false;
}

}  // namespace memstat::dump
