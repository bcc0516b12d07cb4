#include "shim/triggers/reporter.hpp"

#include <atomic>

#include "shim/dump/dump.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/own_thread.hpp"
#include "shim/triggers/periodic.hpp"
#include "shim/triggers/region_watcher.hpp"

namespace memstat::dump {
namespace {

constinit OwnThread thread;
constinit std::atomic<bool> running{false};
constinit std::atomic<std::uint32_t> wake_ups{0};

void answer_requests() {
  run_exclusively(answer_dump_request);
}

void report() {
  const bool watches_regions = start_region_watcher();
  for (bool last_round = false; !last_round;) {
    const std::uint32_t seen = wake_ups;
    last_round = !running;
    answer_requests();
    std::int64_t pause_ns = kSecondNs;
    run_exclusively([&] { pause_ns = run_periodic_work(); });
    if (!last_round) os::futex_wait(wake_ups, seen, pause_ns);
  }
  if (watches_regions) stop_region_watcher();
}

void nudge() {
  ++wake_ups;
  os::futex_wake(wake_ups);
}

}  // namespace

void start_reporter() {
  if (running || !is_own_process()) return;
  const os::Guard guard(os::Lock::reporter);
  if (running.exchange(true)) return;
  if (!thread.start("memstat", report)) running = false;
}

bool stop_reporter() {
  if (!running || !is_own_process()) return false;
  const os::Guard guard(os::Lock::reporter);
  if (!running.exchange(false)) return false;
  nudge();
  thread.join();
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
