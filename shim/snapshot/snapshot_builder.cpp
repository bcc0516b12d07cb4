#include "shim/snapshot/snapshot_builder.hpp"

#include <sys/utsname.h>

#include <cerrno>

#include "report/categories.hpp"
#include "shim/hotspot/classes/census.hpp"
#include "shim/hotspot/java/callers.hpp"
#include "shim/hotspot/jit/watch.hpp"
#include "shim/hotspot/jvm_figures.hpp"
#include "shim/hotspot/launch.hpp"
#include "shim/hotspot/perf_counters.hpp"
#include "shim/hotspot/shenandoah/regions.hpp"
#include "shim/hotspot/sizing.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"
#include "shim/runtime/config.hpp"
#include "shim/snapshot/cgroup.hpp"
#include "shim/snapshot/history.hpp"
#include "shim/snapshot/resident.hpp"
#include "shim/snapshot/sites.hpp"
#include "shim/snapshot/stacks.hpp"
#include "shim/snapshot/thread_pools.hpp"
#include "shim/track/losses.hpp"

namespace memstat::dump {
namespace {

ProcessInfo describe_process() {
  utsname system{};
  os::system_call(SYS_uname, &system);
  ProcessInfo process{.pid = os::system_call(SYS_getpid),
                      .host = system.nodename,
                      .program = program_invocation_short_name,
                      .jvm = hotspot::describe_jvm(),
                      .start_unix_ns = config().start_unix_ns,
                      .time_ns = os::uptime_ns()};
  hotspot::describe_launch(process);
  return process;
}

void add_tracked_categories(Snapshot& snapshot, const track::Readings& readings) {
  for (std::size_t id = 0; id < readings.categories.size(); ++id) {
    const track::CategoryRecord& record = track::ledger.categories[id];
    Category category{.name = std::string(track::category_names[id]),
                      .malloc = to_blocks(readings.categories[id]),
                      .mmap = to_space(record.mmap)};
    if (record.malloc.peak().bytes != 0) category.malloc_peak_time_ns = record.malloc_peak_time_ns;
    if (category.mmap.peak_bytes != 0) category.mmap_peak_time_ns = record.mmap_peak_time_ns;
    if (record.freed_after_gc_bytes != 0) category.freed_after_gc_bytes = record.freed_after_gc_bytes;
    snapshot.categories.push_back(std::move(category));
  }
}

// Our tables are mapped whole and filled a page at a time, so what counts as committed is what is resident.
Space measure_own_memory(os::ResidentPages& pages) {
  static constinit Bytes peak_bytes = 0;
  Space space;
  os::for_each_own_mapping([&](os::Address start, std::size_t bytes) {
    space.reserved_bytes += static_cast<Bytes>(bytes);
    space.committed_bytes += pages.bytes_in(start, start + bytes);
  });
  space.peak_bytes = peak_bytes = std::max(peak_bytes, space.committed_bytes);
  return space;
}

bool is_unused(const Category& category) {
  return category.reserved_bytes == 0 && category.malloc.count == 0 && category.malloc.peak_bytes == 0 &&
         category.mmap.peak_bytes == 0 && !category.threads;
}

void add_up(Snapshot& snapshot, const track::Readings& readings) {
  Blocks malloc = to_blocks(readings.total);
  Space mmap;
  malloc.bytes = 0;
  for (Category& category : snapshot.categories) {
    const Bytes heap_bytes = category.malloc.bytes + category.arena.bytes + category.tracking_overhead_bytes;
    const Bytes reserved_bytes = category.mmap.reserved_bytes + category.stack.reserved_bytes;
    const Bytes committed_bytes = category.mmap.committed_bytes + category.stack.committed_bytes;
    category.reserved_bytes = heap_bytes + reserved_bytes;
    category.committed_bytes = heap_bytes + committed_bytes;
    malloc.bytes += heap_bytes;
    mmap.reserved_bytes += reserved_bytes;
    mmap.committed_bytes += committed_bytes;
  }
  malloc.peak_bytes = std::max(malloc.bytes, readings.total.peak.bytes);
  snapshot.total = {malloc.bytes + mmap.reserved_bytes, malloc.bytes + mmap.committed_bytes};
  snapshot.total_malloc = malloc;
  snapshot.total_mmap = mmap;
}

void add_losses(Snapshot& snapshot) {
  const auto report = [&](track::Loss loss, const char* reason) {
    if (!track::has_lost(loss)) return;
    snapshot.incomplete = true;
    snapshot.notes.push_back({feature::kTracking, reason});
  };
  report(track::Loss::allocator_bypassed,
         "another allocator comes before libmemstat.so, in LD_PRELOAD or in the executable, so its blocks "
         "are not counted, and mappings may be missing too; put libmemstat.so first");
  report(track::Loss::out_of_memory,
         "memstat ran out of memory, so some allocations are missing or under Unknown");
  report(track::Loss::too_many_sites,
         "there are more call sites than memstat has room for; the rest are under Unknown");
  report(track::Loss::forked_mid_update,
         "the process was forked during an mmap call, so inherited mappings may be wrong");
}

}  // namespace

Snapshot build_summary(const track::Readings& readings) {
  Snapshot snapshot;
  os::ResidentPages pages;
  pages.count_shared_pages();
  const Space own_memory = measure_own_memory(pages);
  snapshot.process = describe_process();
  snapshot.peak_error_bytes = readings.peak_error_bytes;
  snapshot.notes = config().notes;
  add_tracked_categories(snapshot, readings);
  snapshot.categories[track::kMemstat].mmap = own_memory;
  add_stacks(snapshot, measure_stacks(pages));
  if (pages.source() == os::ResidentPages::Source::none) {
    snapshot.notes.push_back(
        {feature::kCategories,
         "/proc cannot be read, so thread stacks and Memstat count as wholly committed"});
  }
  hotspot::add_jvm_figures(snapshot, readings);
  add_up(snapshot, readings);
  add_losses(snapshot);
  std::erase_if(snapshot.categories, is_unused);
  sort_categories(snapshot.categories);
  return snapshot;
}

Snapshot build_gauges() {
  Snapshot snapshot = build_summary(track::read_counters());
  snapshot.resident.rss_bytes = os::read_rss_bytes().value_or(0);
  add_cgroup(snapshot);
  return snapshot;
}

Snapshot build_snapshot(Trigger trigger, ResidentTable table) {
  const track::Readings readings = track::read_counters();
  Snapshot snapshot = build_summary(readings);
  snapshot.process->trigger = trigger;
  // Before the larger parts of the snapshot, which would themselves show in it.
  if (table == ResidentTable::whole) {
    add_resident(snapshot);
  } else {
    snapshot.resident.rss_bytes = os::read_rss_bytes().value_or(0);
  }
  add_cgroup(snapshot);
  snapshot.sites = list_sites(readings);
  if (config().settings.level == Level::detail) snapshot.regions = list_regions();
  snapshot.thread_pools = list_thread_pools(readings);
  hotspot::jit::add_figures(snapshot);
  hotspot::shenandoah::add_regions(snapshot, config().settings.regions_period.has_value());
  hotspot::java::add_callers(snapshot, readings);
  hotspot::classes::add_census(snapshot);
  snapshot.jvm_sizing = hotspot::read_sizing();
  add_outsiders(snapshot);
  add_timeline(snapshot);
  return snapshot;
}

}  // namespace memstat::dump
