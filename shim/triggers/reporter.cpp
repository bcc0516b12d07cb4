#include "shim/triggers/reporter.hpp"

#include <algorithm>
#include <atomic>

#include "shim/dump/dump.hpp"
#include "shim/dump/queries.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"
#include "shim/runtime/own_thread.hpp"
#include "shim/triggers/periodic.hpp"
#include "shim/triggers/region_watcher.hpp"

namespace memstat::dump {
namespace {

constinit OwnThread thread;
constinit std::atomic<bool> running{false};
constinit std::atomic<std::uint32_t> wake_ups{0};

constinit bool is_stuck = false;
constinit std::atomic<bool> has_warned{false};

// Dumps on a signal take at most half of the time, and may draw on a moment of that in advance.
constexpr Nanoseconds kAdvanceNs = 200 * kMillisecondNs;
constinit std::atomic<Nanoseconds> paid_off_ns{0};
// The kernel's id of the timer that reminds a host without a reporter.
constinit int reminder = -1;

// Gives the time after which to call again, or 0.
Nanoseconds answer_requests() {
  const Nanoseconds wait_ns = paid_off_ns - kAdvanceNs - os::uptime_ns();
  run_exclusively([&] {
    const Nanoseconds start_ns = os::uptime_ns();
    if (wait_ns <= 0 && answer_dump_request()) {
      paid_off_ns = std::max(paid_off_ns.load(), start_ns) + 2 * (os::uptime_ns() - start_ns);
    }
    answer_queries();
  });
  return wait_ns > 0 && has_dump_request() ? wait_ns : 0;
}

void remind_after(Nanoseconds wait_ns) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = config().settings.signal;
  event.sigev_value.sival_ptr = &reminder;
  if (reminder < 0) os::system_call(SYS_timer_create, CLOCK_MONOTONIC, &event, &reminder);
  const itimerspec once{{}, {wait_ns / kSecondNs, wait_ns % kSecondNs}};
  os::system_call(SYS_timer_settime, reminder, 0, &once, nullptr);
}

void report() {
  const bool watches_regions = start_region_watcher();
  for (bool last_round = false; !last_round;) {
    const std::uint32_t seen = wake_ups;
    last_round = !running;
    review_process();
    const Nanoseconds wait_ns = answer_requests();
    Nanoseconds pause_ns = kSecondNs;
    run_exclusively([&] { pause_ns = run_periodic_work(); });
    if (!last_round) os::futex_wait(wake_ups, seen, wait_ns > 0 ? std::min(wait_ns, pause_ns) : pause_ns);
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
  if (is_stuck || running.exchange(true)) return;
  running = thread.start("memstat", report) == 0;
  if (!running && needs_reporter() && !has_warned.exchange(true)) {
    print("memstat: warning: cannot start a thread, so there will be no timed dumps\n");
  }
}

Stop stop_reporter() {
  if (!running || !is_own_process()) return Stop::was_not_running;
  const os::Guard guard(os::Lock::reporter);
  if (!running.exchange(false)) return Stop::was_not_running;
  nudge();
  is_stuck = !thread.join();
  return is_stuck ? Stop::stuck : Stop::stopped;
}

void wake_reporter() {
  if (running) return nudge();
  if (const Nanoseconds wait_ns = answer_requests()) remind_after(wait_ns);
}

bool is_reminder(const siginfo_t& info) {
  return info.si_code == SI_TIMER && info.si_value.sival_ptr == &reminder;
}

void forget_reporter_after_fork() {
  running = is_stuck = false;
  reminder = -1;
}

}  // namespace memstat::dump
