#include "shim/triggers/region_watcher.hpp"

#include <algorithm>
#include <utility>

#include "shim/hotspot/shenandoah/regions.hpp"
#include "shim/os/system.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/own_thread.hpp"

namespace memstat::dump {
namespace {

// Most programs never load a JVM.
constexpr Nanoseconds kPeriodWithoutJvmNs = 200 * kMillisecondNs;

constinit OwnThread watcher_thread;
constinit Nanoseconds period_ns = 0;
constinit std::atomic<std::uint32_t> stopping{0};

void watch() {
  using hotspot::shenandoah::Availability;
  // MEMSTAT_JIT=off promises that the mutex hook only forwards.
  bool wants_pauses = config().settings.jit != JitMode::off;
  while (stopping == 0) {
    const Availability found = hotspot::shenandoah::poll_regions();
    if (found == Availability::other_collector || found == Availability::unknown_layout) return;
    if (found == Availability::available && std::exchange(wants_pauses, false)) {
      hotspot::shenandoah::poll_around_pauses();
    }
    os::futex_wait(stopping, 0,
                   found == Availability::no_jvm ? std::max(period_ns, kPeriodWithoutJvmNs) : period_ns);
  }
}

}  // namespace

bool start_region_watcher() {
  const auto& period = config().settings.regions_period;
  if (!period) return false;
  period_ns = period->count() * kMillisecondNs;
  stopping = 0;
  return watcher_thread.start("memstat regions", watch) == 0;
}

void stop_region_watcher() {
  stopping = 1;
  os::futex_wake(stopping);
  watcher_thread.join();
}

}  // namespace memstat::dump
