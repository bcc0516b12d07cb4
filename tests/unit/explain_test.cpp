// The rules of explain on what a test cannot wait for or set up: hours, cgroup limits and kernel settings.
#include "analyzer/explain/explain.hpp"

#include <algorithm>
#include <functional>
#include <random>

#include "report/units.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

constexpr Nanoseconds kMinuteNs = 60'000'000'000;

// A dump of a process with an RSS of 500MB, whose timeline has a point for each minute and 10 GCs in each.
Snapshot dump_after(int minutes, const std::string& name, const std::function<Bytes(int minute)>& megabytes) {
  Snapshot dump{.process = ProcessInfo{.jvm = "HotSpot", .time_ns = minutes * kMinuteNs}};
  dump.resident.rss_bytes = 500 * kMB;
  for (int minute = 1; minute <= minutes; ++minute) {
    dump.timeline.push_back({.time_ns = minute * kMinuteNs,
                             .gc_count = 10 * minute,
                             .categories = {{name, megabytes(minute) * kMB}}});
  }
  dump.categories = {{.name = name, .committed_bytes = megabytes(minutes) * kMB}};
  return dump;
}

// As "growth Zlib 100, past-peak Other 50", in MB.
std::string verdict(const std::vector<Snapshot>& dumps) {
  std::string text;
  for (const Finding& finding : explain(dumps).findings) {
    text += (text.empty() ? "" : ", ") + std::string(name_of(finding.kind)) + " " + finding.owner + " " +
            std::to_string(finding.bytes / kMB);
  }
  return text;
}

Snapshot in_cgroup(int minutes, Cgroup cgroup) {
  Snapshot dump = dump_after(minutes, "Zlib", [](int) { return 1; });
  cgroup.process_bytes = 480 * kMB;
  cgroup.charge_bytes = cgroup.process_bytes + cgroup.other_processes_bytes + cgroup.page_cache_bytes +
                        cgroup.shared_memory_bytes + cgroup.kernel_bytes.value_or(0);
  dump.cgroup = cgroup;
  for (TimelinePoint& point : dump.timeline) {
    point.rss_bytes = dump.resident.rss_bytes;
    point.cgroup_charge_bytes =
        500 * kMB + (cgroup.charge_bytes - 500 * kMB) * (point.time_ns / kMinuteNs) / minutes;
  }
  return dump;
}

}  // namespace

TEST_CASE("a steady leak is given with its rate") {
  const Snapshot dump = dump_after(120, "Zlib", [](int minute) { return 2 * minute; });
  CHECK(verdict({dump}) == "growth Zlib 240");
  const Finding finding = explain({&dump, 1}).findings.front();
  CHECK(static_cast<Bytes>(finding.bytes_per_second.value_or(0) * 3600 / kMB + 1) / 3 == 40);
  CHECK_THAT(finding.summary, contains("steadily"));
}

TEST_CASE("warm-up is no finding, and hides no slow leak after it") {
  const auto pool = [](int minute) { return std::min(minute, 3) * 100; };
  CHECK(verdict({dump_after(120, "Other", pool)}).empty());
  CHECK(verdict({dump_after(130, "Other", [&](int minute) { return pool(minute) + minute / 10; })}) ==
        "growth Other 12");
  const auto classes = [](int minute) { return std::min(minute, 8) * 12 + minute / 30; };
  CHECK(verdict({dump_after(120, "Metaspace", classes)}).empty());
  CHECK(verdict({dump_after(1, "Metaspace", classes), dump_after(120, "Metaspace", classes)}).empty());
  CHECK(verdict({dump_after(120, "Metaspace", [](int minute) { return 90 + minute; })}) ==
        "growth Metaspace 110");
}

TEST_CASE("a step after warm-up is growth that has stopped") {
  const Snapshot dump = dump_after(120, "Lib store", [](int minute) { return minute < 30 ? 20 : 220; });
  CHECK(verdict({dump}) == "growth Lib store 200");
  const Finding finding = explain({&dump, 1}).findings.front();
  CHECK_THAT(finding.summary, contains("level for 1h30m"));
  CHECK_FALSE(finding.bytes_per_second);
}

TEST_CASE("a sawtooth waits for GC, and only its rising floor is growth") {
  const auto cleaned = [](int minutes, int leak_per_minute) {
    Snapshot dump =
        dump_after(minutes, "Zlib", [&](int minute) { return minute % 10 * 20 + minute * leak_per_minute; });
    dump.categories[0].freed_after_gc_bytes = 2 * kGB;
    return dump;
  };
  for (int minutes = 120; minutes < 130; ++minutes) {
    CHECK(verdict({cleaned(minutes, 0)}) == "awaiting-gc Zlib 180");
  }
  CHECK(verdict({cleaned(129, 3)}) == "growth Zlib 360, awaiting-gc Zlib 177");
}

TEST_CASE("memory that comes and goes at random is not growth") {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  for (int run = 0; run < 200; ++run) {
    std::vector<Bytes> levels(121);
    std::ranges::generate(levels, [&] { return 100 + static_cast<Bytes>(random() % 30); });
    CAPTURE(run);
    CHECK(verdict({dump_after(120, "Other", [&](int minute) { return levels[minute]; })}).empty());
  }
}

TEST_CASE("an early spike does not hide a leak") {
  CHECK(verdict({dump_after(120, "Other", [](int minute) { return minute == 20 ? 400 : minute; })}) ==
        "past-peak Other 280, growth Other 120");
}

TEST_CASE("growth outside the process is told by its part of the cgroup") {
  const Snapshot start = in_cgroup(1, {.limit_bytes = 2 * kGB, .kernel_bytes = 0});
  const Snapshot dentries = in_cgroup(60, {.limit_bytes = 2 * kGB, .kernel_bytes = 600 * kMB});
  CHECK(verdict({start, dentries}) == "outside-process Kernel 600");
  CHECK(verdict({dentries}) == "outside-process Kernel 570");
  CHECK_THAT(explain({&dentries, 1}).findings.front().advice.front(), contains("dentry"));
  CHECK(verdict({start, in_cgroup(60, {.limit_bytes = 2 * kGB, .shared_memory_bytes = kGB})}) ==
        "outside-process Shared Memory 1024");
  CHECK(verdict({start, in_cgroup(60, {.limit_bytes = 2 * kGB, .other_processes_bytes = 1400 * kMB})}) ==
        "outside-process Other Processes 1400");
  CHECK(verdict({start, in_cgroup(60, {.limit_bytes = 2 * kGB, .page_cache_bytes = 1500 * kMB})}) ==
        "outside-process Page Cache 1500");
  // Far from any limit, neither neighbours nor a cache matter.
  CHECK(verdict({start, in_cgroup(60, {.other_processes_bytes = 4 * kGB, .page_cache_bytes = 9 * kGB})})
            .empty());
}

TEST_CASE("a growing heap is a finding only near the cgroup's limit") {
  Snapshot dump = dump_after(60, "Java Heap", [](int minute) { return 6 * minute; });
  dump.cgroup = Cgroup{.limit_bytes = 2 * kGB, .charge_bytes = 480 * kMB, .process_bytes = 480 * kMB};
  CHECK(verdict({dump}).empty());
  dump.cgroup->limit_bytes = 512 * kMB;
  CHECK(verdict({dump}) == "growth Java Heap 360");
}

TEST_CASE("stacks that huge pages fill are traced to the kernel's setting") {
  const auto stacks = [](int minute) { return minute < 20 ? 10 : 1300; };
  Snapshot dump = dump_after(30, "Thread", stacks);
  dump.resident.transparent_huge_pages = "always";
  dump.thread_pools = {{.name = "idle",
                        .threads = 1000,
                        .stack_reserved_bytes = 2000 * kMB,
                        .stack_resident_bytes = 1290 * kMB}};
  CHECK(verdict({dump}) == "growth Thread 1290");
  const Finding finding = explain({&dump, 1}).findings.front();
  CHECK(finding.thread_pool == "idle");
  CHECK_THAT(finding.advice.at(1), contains("huge pages"));
}

TEST_CASE("the JDK's modules file is no finding, even without its site") {
  Snapshot dump = dump_after(30, "Mapped Files", [](int minute) { return minute < 5 ? 130 : 180; });
  // Under two seconds in all, which is too soon to call anything warm-up.
  dump.process = ProcessInfo{.jvm = "HotSpot", .time_ns = 30 * kMinuteNs / 1000};
  for (TimelinePoint& point : dump.timeline) {
    point.time_ns /= 1000;
  }
  CHECK(verdict({dump}) == "growth Mapped Files 180");
  dump.resident.rows = {{.kind = RowKind::file, .name = "/opt/jdk/lib/modules", .bytes = kMB}};
  CHECK(verdict({dump}) == "growth Mapped Files 50");
}

TEST_CASE("a program without a JVM gets no advice about Java") {
  Snapshot dump = dump_after(120, "Zlib", [](int minute) { return 2 * minute; });
  dump.process = ProcessInfo{.time_ns = 120 * kMinuteNs};
  dump.resident.rows = {{.kind = RowKind::allocator, .bytes = 200 * kMB}};
  const std::vector<Finding> findings = explain({&dump, 1}).findings;
  REQUIRE(findings.size() == 2);
  CHECK_THAT(findings[0].advice.front(), contains("deflateEnd()"));
  CHECK_THAT(findings[1].advice.front(), contains("malloc_trim"));
}

TEST_CASE("resident memory that no call accounts for is a finding") {
  Snapshot before = dump_after(1, "Zlib", [](int) { return 1; });
  Snapshot after = dump_after(2, "Zlib", [](int) { return 1; });
  before.resident.unexplained_bytes = kMB;
  after.resident.unexplained_bytes = 101 * kMB;
  CHECK(verdict({before, after}) == "growth Unknown 100");
}

}  // namespace memstat::test
