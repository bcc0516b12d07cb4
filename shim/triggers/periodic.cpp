#include "shim/triggers/periodic.hpp"

#include <algorithm>
#include <utility>

#include "shim/dump/dump.hpp"
#include "shim/dump/jit_log.hpp"
#include "shim/dump/metrics_file.hpp"
#include "shim/dump/rotation.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"
#include "shim/snapshot/cgroup.hpp"
#include "shim/snapshot/history.hpp"
#include "shim/track/block_map.hpp"
#include "shim/triggers/thresholds.hpp"

namespace memstat::dump {
namespace {

// Points are a twentieth of the process's age apart, within these bounds.
constexpr Nanoseconds kShortestTickNs = 100 * kMillisecondNs;
constexpr Nanoseconds kLongestTickNs = kSecondNs;
// Ticks may use one part in this many of a core, and draw on the next 10 s of that in advance.
constexpr std::int64_t kTimePerTickTime = 400;
constexpr Nanoseconds kTickAdvanceNs = 10 * kSecondNs;
// One slow tick must not leave a hole in the timeline.
constexpr Nanoseconds kLongestWaitNs = 30 * kSecondNs;

// The reserve is for a dump. Once it is given up, the host or a hook can take its place for good.
void record_if_there_is_room(const std::function<void()>& record_point) {
  os::withhold_reserve(true);
  try {
    record_point();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the timeline has a gap
  }
  os::withhold_reserve(false);
}

void write_and_rotate(Trigger trigger, Rotation& rotation) {
  const Written written = write_dump(trigger, config().is_root);
  if (!written.prefix.empty()) rotation.add(written.prefix);
  record_if_there_is_room([&] { keep_timeline_point(written.snapshot); });
}

// Each job does what is due, and gives the time at which more will be. That time is set before the work, so
// that work which throws is not tried again at once.
class Ticks {
 public:
  Nanoseconds run() {
    const Nanoseconds now_ns = os::uptime_ns();
    if (now_ns < due_ns_) return due_ns_;
    due_ns_ = now_ns + std::clamp(now_ns / 20, kShortestTickNs, kLongestTickNs);
    const Nanoseconds cpu_ns = os::clock_ns(CLOCK_THREAD_CPUTIME_ID);
    track::trim_block_map_if_shrunk();
    record_if_there_is_room(record_timeline_point);
    const Nanoseconds cost_ns = os::clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    paid_off_ns_ = std::max(paid_off_ns_, now_ns) + std::min(cost_ns * kTimePerTickTime, kLongestWaitNs);
    return due_ns_ = std::max(due_ns_, paid_off_ns_ - kTickAdvanceNs);
  }

 private:
  Nanoseconds due_ns_ = 0;
  Nanoseconds paid_off_ns_ = 0;
};

class IntervalDumps {
 public:
  Nanoseconds run(std::chrono::nanoseconds interval) {
    const Nanoseconds period_ns = interval.count();
    const Nanoseconds now_ns = os::uptime_ns();
    if (now_ns < std::max(due_ns_, period_ns)) return std::max(due_ns_, period_ns);
    due_ns_ = (now_ns / period_ns + 1) * period_ns;
    write_and_rotate(Trigger::interval, rotation_);
    // However short the interval, dumps take at most half of the time.
    return due_ns_ = std::max(due_ns_, now_ns + 2 * (os::uptime_ns() - now_ns));
  }

 private:
  Nanoseconds due_ns_ = 0;
  Rotation rotation_{static_cast<std::size_t>(config().settings.keep)};
};

class ThresholdDumps {
 public:
  Nanoseconds run() {
    const Nanoseconds now_ns = os::uptime_ns();
    if (now_ns < due_ns_) return due_ns_;
    const Thresholds::Verdict verdict = thresholds_.check(read_levels());
    due_ns_ = now_ns + verdict.pause_ns;
    if (verdict.passed) write_and_rotate(Trigger::threshold, rotation_);
    return due_ns_;
  }

 private:
  MemoryLevels read_levels() {
    MemoryLevels levels{.rss_bytes = os::read_rss_bytes()};
    if (!thresholds_.has_percentages()) {
      if (!levels.rss_bytes) warn_once("a size needs /proc, which cannot be read");
      return levels;
    }
    os::MemoryCgroup& cgroup = current_cgroup();
    levels.cgroup = cgroup.read_parts(0);
    if (!levels.cgroup || !cgroup.is_limited()) {
      warn_once("a percentage needs a cgroup memory limit (" +
                (levels.cgroup ? "none is set" : cgroup.problem()) + "); give a size, such as 2GB");
    }
    return levels;
  }

  void warn_once(const std::string& reason) {
    if (!std::exchange(has_warned_, true)) log(LogLevel::warn, "MEMSTAT_THRESHOLD: " + reason);
  }

  Nanoseconds due_ns_ = 0;
  bool has_warned_ = false;
  Thresholds thresholds_{config().settings.thresholds};
  Rotation rotation_{static_cast<std::size_t>(config().settings.keep)};
};

struct Jobs {
  ThresholdDumps threshold_dumps;
  IntervalDumps interval_dumps;
  Ticks ticks;
};

// Never destroyed: the reporter can outlive destructors.
constinit Jobs* jobs = nullptr;

}  // namespace

bool needs_reporter() {
  if (!may_dump_unasked() && !may_become_daemon()) return false;
  const Settings& settings = config().settings;
  return settings.interval || !settings.thresholds.empty() || !settings.prometheus_file.empty();
}

std::int64_t run_periodic_work() {
  if (jobs == nullptr) jobs = new Jobs;
  const Settings& settings = config().settings;
  Nanoseconds due_ns = jobs->ticks.run();
  if (may_become_daemon()) due_ns = std::min(due_ns, os::uptime_ns() + kShortestTickNs);
  if (may_dump_unasked()) {
    if (!settings.thresholds.empty()) due_ns = std::min(due_ns, jobs->threshold_dumps.run());
    if (settings.interval) due_ns = std::min(due_ns, jobs->interval_dumps.run(*settings.interval));
    if (!settings.prometheus_file.empty()) due_ns = std::min(due_ns, refresh_metrics_file());
  }
  if (settings.jit == JitMode::print) {
    print_finished_compilations();
    due_ns = std::min(due_ns, os::uptime_ns() + kJitLogPeriodNs);
  }
  return std::max<Nanoseconds>(0, due_ns - os::uptime_ns());
}

void forget_periodic_work_after_fork() {
  jobs = nullptr;
  forget_cgroup_after_fork();
  forget_history_after_fork();
}

}  // namespace memstat::dump
