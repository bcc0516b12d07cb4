// Each rule of explain, on a history that it must report and on one that it must not.
#include "analyzer/explain/explain.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <random>

#include "report/units.hpp"
#include "tests/explain/histories.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {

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
        "growth Other 13");
  const auto classes = [](int minute) { return std::min(minute, 8) * 12 + minute / 30; };
  CHECK(verdict({dump_after(120, "Metaspace", classes)}).empty());
  CHECK(verdict({dump_after(1, "Metaspace", classes), dump_after(120, "Metaspace", classes)}).empty());
  CHECK(verdict({dump_after(120, "Metaspace", [](int minute) { return 90 + minute; })}) ==
        "growth Metaspace 119");
}

TEST_CASE("a step after warm-up is growth that has stopped") {
  const Snapshot dump = dump_after(120, "Lib store", [](int minute) { return minute < 30 ? 20 : 220; });
  CHECK(verdict({dump}) == "growth Lib store 200 levelled");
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
        "growth Other 120, past-peak Other 280");
}

TEST_CASE("stacks that huge pages fill are traced to the kernel's setting") {
  const auto stacks = [](int minute) { return minute < 20 ? 10 : 1300; };
  Snapshot dump = dump_after(30, "Thread", stacks);
  dump.resident.transparent_huge_pages = "always";
  dump.thread_pools = {{.name = "idle",
                        .threads = 1000,
                        .stack_reserved_bytes = 2000 * kMB,
                        .stack_resident_bytes = 1290 * kMB}};
  for (TimelinePoint& point : dump.timeline) {
    point.threads = point.time_ns < 20 * kMinuteNs ? 20 : 1020;
  }
  CHECK(verdict({dump}) == "growth Thread 1290 levelled");
  const Finding finding = explain({&dump, 1}).findings.front();
  CHECK(finding.thread_pool == "idle");
  CHECK_THAT(finding.advice.at(1), contains("huge pages"));
}

TEST_CASE("the JDK's modules file is no finding, even without its site") {
  Snapshot dump = dump_after(30, "Mapped Files", [](int minute) { return minute < 5 ? 130 : 180; });
  // Under a second in all, which is too soon to call anything warm-up.
  dump.process = ProcessInfo{.jvm = "HotSpot", .time_ns = 30 * kMinuteNs / 2000};
  for (TimelinePoint& point : dump.timeline) {
    point.time_ns /= 2000;
  }
  CHECK(verdict({dump}) == "growth Mapped Files 180");
  dump.resident.rows = {{.kind = RowKind::file, .name = "/opt/jdk/lib/modules", .bytes = kMB},
                        {RowKind::file, "/data/log", kMB, true}};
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

TEST_CASE("unexplained memory that is level, or small, is no alarm") {
  std::vector<Snapshot> dumps;
  for (int minute = 10; minute <= 60; minute += 10) {
    dumps.push_back(dump_after(minute, "Zlib", [](int) { return 1; }));
    dumps.back().resident.unexplained_bytes = 100 * kMB;
  }
  CHECK(alarms(dumps).empty());
  dumps.back().resident.unexplained_bytes = 0;
  CHECK(verdict(dumps).empty());
}

TEST_CASE("a leak that has been swapped out is still that leak") {
  Snapshot dump = dump_after(120, "Zlib", [](int minute) { return 4 * minute; });
  dump.total.committed_bytes = 520 * kMB;
  dump.resident = {
      .rss_bytes = 60 * kMB, .rows = {{RowKind::category, "Zlib", 20 * kMB}}, .swap_bytes = 460 * kMB};
  CHECK(verdict({dump}) == "growth Zlib 480");
  CHECK_THAT(text_of({dump}), contains("460.0MB swapped out"));
}

TEST_CASE("what the allocator holds is believed only as far as the resident table is") {
  Snapshot dump = dump_after(120, "Zlib", [](int) { return 1; });
  dump.resident.rows = {{.kind = RowKind::allocator, .bytes = 200 * kMB}};
  CHECK(verdict({dump}) == "allocator-retention Unknown 200");
  dump.notes = {{feature::kResident, "pagemap cannot be read"}};
  CHECK(verdict({dump}).empty());
  CHECK_THAT(text_of({dump}), contains("pagemap cannot be read"));
  dump.notes.clear();
  dump.resident.rows[0].bytes = 40 * kMB;
  CHECK(verdict({dump}).empty());
}

TEST_CASE("a peak is an alarm where it is large for the process") {
  const auto with_peak = [](Bytes megabytes) {
    return verdict({dump_after(120, "Other", [&](int minute) { return minute == 50 ? megabytes : 0; })});
  };
  CHECK(with_peak(400) == "past-peak Other 400");
  CHECK(with_peak(100) == "past-peak Other 100 levelled");
  CHECK(with_peak(20).empty());
}

TEST_CASE("a count that only rises is a finding while its bytes are small") {
  const auto counting = [](const std::string& name, const std::function<Count(int)>& blocks) {
    Snapshot dump = dump_after(60, name, [](int) { return 1; });
    for (int minute = 1; minute <= 60; ++minute) {
      dump.timeline[minute - 1].categories[0].blocks = blocks(minute);
    }
    dump.categories[0].malloc = {16 * blocks(60), blocks(60)};
    return dump;
  };
  const Snapshot leak = counting("Lib codec", [](int minute) { return 100 * minute; });
  CHECK(verdict({leak}) == "growth Lib codec 0");
  CHECK_THAT(text_of({leak}), contains("only rises") && contains("93.8KB an hour"));
  CHECK(verdict({counting("Lib codec", [](int minute) { return 100 * std::min(minute, 30); })}).empty());
  CHECK(verdict({counting("Lib codec", [](int minute) { return 1000 * (minute % 7); })}).empty());
  // The JIT's records of its code rise for as long as it compiles.
  CHECK(verdict({counting("Code", [](int minute) { return 100 * minute; })}).empty());
}

TEST_CASE("the JVM's own growth is judged by its shape before its allowance") {
  const auto symbols = [](Count classes_a_second) {
    Snapshot dump = in_seconds(dump_after(60, "Symbol", [](int second) { return second / 2; }));
    for (TimelinePoint& point : dump.timeline) {
      point.classes = 500 + classes_a_second * point.time_ns / kSecondNs;
    }
    return verdict({dump});
  };
  CHECK(symbols(0) == "growth Symbol 30");
  CHECK(symbols(300).empty());
}

TEST_CASE("threads that keep coming are a finding, unless they are the collector's") {
  const auto threads = [](const std::string& pool, int until_minute) {
    Snapshot dump =
        dump_after(60, "Thread", [&](int minute) { return 2 + std::min(minute, until_minute) / 10; });
    for (int minute = 1; minute <= 60; ++minute) {
      dump.timeline[minute - 1].threads = 20 + std::min(minute, until_minute);
    }
    dump.thread_pools = {{.name = pool, .threads = until_minute}};
    return alarms({dump});
  };
  CHECK_THAT(threads("poller", 60), contains("growth Thread"));
  CHECK(threads("poller", 30).empty());
  CHECK(threads("GC Thread", 60).empty());
}

TEST_CASE("the threads that a JVM starts with do not make a small pool a leak") {
  Snapshot dump = in_seconds(dump_after(9, "Thread", [](int second) { return second / 3; }));
  for (TimelinePoint& point : dump.timeline) {
    point.threads = 3 * point.time_ns / kSecondNs;
  }
  dump.thread_pools = {{.name = "http", .threads = 14}};
  CHECK(verdict({dump}).empty());
}

TEST_CASE("threads of many pools are a program's start") {
  Snapshot dump = in_seconds(dump_after(30, "Thread", [](int second) { return second / 2; }));
  for (TimelinePoint& point : dump.timeline) {
    point.threads = 6 * point.time_ns / kSecondNs;
  }
  for (const char* name : {"http", "rpc", "db", "timer", "cache"}) {
    dump.thread_pools.push_back({.name = name, .threads = 36});
  }
  CHECK(verdict({dump}).empty());
  dump.thread_pools = {{.name = "http", .threads = 160}};
  CHECK(verdict({dump}) == "growth Thread 15");
}

TEST_CASE("a long wait for a collection is no leak, if short ones freed what came at the same pace") {
  const auto with = [](const std::function<Bytes(int)>& megabytes) {
    Snapshot dump = in_seconds(dump_after(60, "Other", megabytes));
    for (TimelinePoint& point : dump.timeline) {
      point.gc_count = point.time_ns < 5 * kSecondNs ? 0 : 1;
    }
    dump.categories[0].freed_after_gc_bytes = 8 * kMB;
    return verdict({dump});
  };
  CHECK(with([](int second) { return 2 * (second < 5 ? second : second - 5); }) == "awaiting-gc Other 110");
  // What was freed came at once, as the process started.
  CHECK(with([](int second) { return second < 5 ? 8 : 2 * (second - 5); }) == "growth Other 110");
}

TEST_CASE("a dump just after a collection tells by the site whether the wait is intended") {
  const auto alarms_for = [](const std::string& category, const std::string& function) {
    Snapshot dump = in_seconds(dump_after(10, category, [](int second) { return second % 5 * 15; }));
    dump.categories[0].freed_after_gc_bytes = 120 * kMB;
    dump.sites = {{category, {{.function = function, .library = "lib.so"}}, Blocks{.peak_bytes = 60 * kMB}}};
    CHECK_THAT(verdict({dump}), contains("awaiting-gc"));
    return alarms({dump});
  };
  CHECK(alarms_for("Lib jnidispatch", "Java_com_sun_jna_Native_malloc").empty());
  CHECK(alarms_for("Other", "Unsafe_AllocateMemory0").empty());
  CHECK(alarms_for("Zlib", "deflateInit2_") == "awaiting-gc Zlib 60");
}

TEST_CASE("a cache whose evicted buffers wait for a collection is level") {
  // Each low is sampled a little after its collection.
  const std::array<Bytes, 18> megabytes = {5,  11, 16, 22, 29, 37, 38, 44, 54,
                                           40, 49, 55, 41, 48, 56, 39, 50, 43};
  CHECK(alarms({in_seconds(dump_after(18, "Other", [&](int second) { return megabytes.at(second - 1); }))})
            .empty());
}

TEST_CASE("many classes of one kind are a finding, and as many different ones are a start") {
  Snapshot dump = in_seconds(dump_after(30, "Metaspace", [](int second) { return 2 * second; }));
  for (TimelinePoint& point : dump.timeline) {
    point.classes = 500 * point.time_ns / kSecondNs;
  }
  dump.categories.push_back({.name = "Class", .classes = ClassCounts{15'000}});
  dump.class_loaders = {{"jdk.internal.reflect.DelegatingClassLoader", 400, 400}, {"AppLoader", 1, 14'000}};
  dump.class_groups = {{"java.lang.invoke.LambdaForm$MH", kBootLoader, true, 900}};
  CHECK(verdict({dump}).empty());
  CHECK_THAT(text_of({dump}), contains("Class and Metaspace grew by 60.0MB") && contains("warms up"));

  Snapshot lambdas = dump;
  lambdas.class_groups = {{"shop.Getters$$Lambda", "AppLoader", true, 12'000}};
  CHECK(verdict({lambdas}) == "growth Metaspace 60");
  CHECK_THAT(text_of({lambdas}), contains("shop.Getters$$Lambda") && contains("LambdaMetafactory"));

  // A few loaders, each with a whole application.
  dump.class_loaders = {{"jobs.reflect.JobLoader", 30, 12'000}};
  CHECK_THAT(text_of({dump}), contains("1. Metaspace: growth") && contains("30 jobs.reflect.JobLoader"));
}

TEST_CASE("a few loaders that keep coming show behind a start of many classes") {
  const auto run = [](int until_second) {
    std::vector<Snapshot> dumps;
    for (int seconds = 10; seconds <= 60; seconds += 10) {
      const auto loaders = [&](Count second) { return std::min<Count>(second, until_second); };
      Snapshot& dump = dumps.emplace_back(
          in_seconds(dump_after(seconds, "Metaspace", [](int second) { return std::min(10 * second, 80); })));
      for (TimelinePoint& point : dump.timeline) {
        const Count second = point.time_ns / kSecondNs;
        point.classes = std::min<Count>(2000 * second, 16'000) + loaders(second);
      }
      dump.categories.push_back({.name = "Class", .classes = ClassCounts{16'000 + loaders(seconds)}});
      dump.class_loaders = {{"rules.RuleLoader", loaders(seconds), loaders(seconds)}};
    }
    return dumps;
  };
  CHECK_THAT(text_of(run(60)), contains("1. Metaspace: growth, 0B") && contains("40 rules.RuleLoader"));
  CHECK(alarms(run(30)).empty());
}

TEST_CASE("Metaspace that is mostly empty is fragmented") {
  Snapshot dump = dump_after(120, "Metaspace", [](int) { return 200; });
  dump.categories.push_back(
      {.name = "Class", .metadata = MetaspaceUsage{.committed_bytes = 200 * kMB, .used_bytes = 190 * kMB}});
  CHECK(verdict({dump}).empty());
  dump.categories.back().metadata = {.committed_bytes = 200 * kMB, .used_bytes = 50 * kMB};
  CHECK_THAT(text_of({dump}), contains("allocator-retention, 150.0MB") && contains("fragmented"));
}

TEST_CASE("mapped files are a leak only where the kernel cannot drop them, or they are repeated") {
  Snapshot dump = dump_after(60, "Mapped Files", [](int minute) { return 2 * minute; });
  const auto with = [&](const ResidentRow& row) {
    dump.resident.rows = {row};
    return verdict({dump});
  };
  CHECK(with({RowKind::file, "/data/index", 120 * kMB}).empty());
  CHECK_THAT(text_of({dump}), contains("the kernel can reclaim"));
  CHECK(with({RowKind::file, "/data/index", 120 * kMB, true}) == "growth Mapped Files 120");
  CHECK(with({RowKind::file, "/data/index", 120 * kMB, false, 60}) == "growth Mapped Files 120");
  CHECK(with({RowKind::file, "/dev/shm/queue", 120 * kMB}) == "growth Mapped Files 120");
}

TEST_CASE("a stripped JVM's malloc is told from its heap") {
  const auto run = [](Bytes malloc_a_minute) {
    std::vector<Snapshot> dumps;
    for (int minutes = 10; minutes <= 60; minutes += 10) {
      dumps.push_back(dump_after(minutes, "JVM", [](int minute) { return 100 + 2 * minute; }));
      dumps.back().categories[0].malloc = {(25 + malloc_a_minute * minutes) * kMB, 100'000};
    }
    return dumps;
  };
  CHECK_THAT(verdict(run(2)), contains("growth JVM"));
  CHECK_THAT(text_of(run(2)), contains("not its heap") && contains("direct buffers") && contains("symbols"));
  CHECK(verdict(run(0)).empty());
  CHECK_THAT(text_of(run(0)), contains("stripped") && contains("JVM +100.0MB"));
}

TEST_CASE("one moment shows what is large") {
  Snapshot dump{.process = ProcessInfo{.jvm = "HotSpot", .time_ns = 600 * kMinuteNs},
                .categories = {{.name = "Java Heap", .committed_bytes = 400 * kMB},
                               {.name = "Metaspace", .committed_bytes = 90 * kMB},
                               {.name = "Zlib", .committed_bytes = 2 * kMB}},
                .resident = {.rss_bytes = kGB},
                .timeline = {{.time_ns = 600 * kMinuteNs}}};
  const auto now = [&] {
    dump.timeline[0].categories.clear();
    for (const Category& category : dump.categories) {
      dump.timeline[0].categories.push_back({category.name, category.committed_bytes});
      dump.timeline[0].threads += category.threads.value_or(0);
    }
    return verdict({dump});
  };
  CHECK(now().empty());
  CHECK_THAT(text_of({dump}), contains("Java Heap 400.0MB") && contains("cannot show growth"));

  dump.categories.push_back({.name = "Other", .committed_bytes = 300 * kMB});
  dump.categories.push_back({.name = "Thread", .committed_bytes = 40 * kMB, .threads = 500});
  dump.thread_pools = {{.name = "poller", .threads = 480}};
  dump.resident.unexplained_bytes = 150 * kMB;
  dump.resident.rows = {{.kind = RowKind::allocator, .bytes = 200 * kMB}};
  CHECK(now() == "large Other 300, allocator-retention Unknown 200, large Unknown 150, large Thread 40");
  CHECK_THAT(text_of({dump}), contains("\"poller\"") && contains("direct buffers"));
}

}  // namespace memstat::test
