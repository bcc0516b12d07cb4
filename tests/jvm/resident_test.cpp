// The resident table, pools and timeline of real JVMs.
#include <algorithm>

#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

Snapshot dump_workload(const Jdk& jdk, const Arguments& flags, const std::string& preload = "") {
  Host host({.arguments = jdk.java(flags, {"Workload"}), .environment = {{"LD_PRELOAD", preload}}});
  host.await_line("idle");
  Snapshot snapshot = host.dump();
  INFO(describe(snapshot));
  CHECK(std::abs(snapshot.resident.rss_bytes - host.rss_bytes()) < snapshot.resident.rss_bytes / 50);
  return snapshot;
}

}  // namespace

TEST_CASE("resident: under 2% of a JVM's RSS is unexplained", "[full]") {
  for (const Jdk& jdk : jdks()) {
    const Snapshot snapshot =
        dump_workload(jdk, {"-XX:+UseG1GC", "-Xms96m", "-Xmx96m", "-XX:+AlwaysPreTouch"});
    CAPTURE(jdk.version, describe(snapshot));
    CHECK(snapshot.resident.unexplained_bytes < snapshot.resident.rss_bytes / 50);
    CHECK(std::abs(resident_bytes(snapshot, RowKind::category, "Java Heap") - 96 * kMB) <= 2 * kMB);
    CHECK(resident_bytes(snapshot, RowKind::library, "libjvm.so") > 5 * kMB);
    CHECK(resident_bytes(snapshot, RowKind::category, "Unknown") < kMB);
    // No category can hide the remainder: beyond what it has committed, there are only its blocks' headers.
    for (const ResidentRow& row : snapshot.resident.rows) {
      if (row.kind != RowKind::category) continue;
      const Category owner = category(snapshot, row.name);
      CAPTURE(row.name);
      CHECK(row.bytes <= owner.committed_bytes + 32 * owner.malloc.count + 512 * kKB);
    }
  }
}

TEST_CASE("resident: a plug-in's raw 100 MB is the remainder") {
  for (const Jdk& jdk : jdks({21})) {
    const Snapshot snapshot = dump_workload(jdk, {}, native_host("libraw_filler.so"));
    CHECK(snapshot.resident.unexplained_bytes >= 100 * kMB);
    CHECK(snapshot.resident.unexplained_bytes < 101 * kMB);
  }
}

TEST_CASE("resident: ZGC's extra views of its heap are set apart") {
  for (const Jdk& jdk : jdks({17})) {
    const Snapshot snapshot =
        dump_workload(jdk, {"-XX:+UseZGC", "-Xms96m", "-Xmx96m", "-XX:+AlwaysPreTouch"});
    INFO(describe(snapshot));
    CHECK(resident_bytes(snapshot, RowKind::category, "Java Heap") == 96 * kMB);
    CHECK(resident_bytes(snapshot, RowKind::alias) > 0);
    CHECK(snapshot.resident.unexplained_bytes < kMB);
  }
}

TEST_CASE("arenas: the first dump after a burst of threads finds them all") {
  for (const Jdk& jdk : jdks({21})) {
    Host host({.arguments = jdk.java({"-XX:+UseSerialGC"}, {"Burst"})});
    // A thread has a resource area and a handle area.
    CHECK(category(host.dump_at("started"), "Thread").arena.count >= 200);
    finish_cleanly(host);
  }
}

TEST_CASE("pools: an executor's threads own their buffers, and GCs are counted") {
  for (const Jdk& jdk : jdks()) {
    Host host({.arguments = jdk.java({"-XX:+UseSerialGC", "-Xmn64m", "-Xss512k"}, {"Pools"})});
    const Snapshot filled = host.dump_at("filled");
    const Snapshot collected = host.dump_at("collected");
    CAPTURE(jdk.version, describe(filled));
    const ThreadPool executor = pool(filled, "pool--thread");
    CHECK(executor.threads == 12);
    CHECK(executor.stack_reserved_bytes / kMB == 6);
    CHECK(executor.categories.at(0).name == (jdk.version == 8 ? "Internal" : "Other"));
    CHECK(executor.categories.at(0).bytes / kMB == 12);
    CHECK(std::ranges::any_of(filled.thread_pools,
                              [](const ThreadPool& each) { return each.name.starts_with("C2 Compiler"); }));
    CHECK(filled.timeline.size() > 1);
    CHECK(filled.timeline.back().gc_count == 0);
    CHECK(collected.timeline.back().gc_count == 3);
  }
}

}  // namespace memstat::test
