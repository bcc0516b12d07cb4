// The opening on the limit, and the rules for what fills a cgroup, on an hour of made-up history.
#include "analyzer/explain/explain.hpp"

#include <cmath>
#include <functional>

#include "analyzer/explain/output.hpp"
#include "analyzer/read/text_reader.hpp"
#include "report/cgroup_levels.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/reports.hpp"

namespace memstat::test {
namespace {

constexpr Nanoseconds kMinuteNs = 60 * kSecondNs;

// A JVM with 300 MB of heap in use and 100 MB of code, under a limit of 1 GB.
struct Pod {
  Bytes heap_bytes = 300 * kMB;
  Bytes zlib_bytes = 0;
  Cgroup cgroup{.version = 2, .limit_bytes = kGB, .kernel_bytes = 0, .reclaimable_slab_bytes = 0};
  JvmSizing sizing{.max_heap_bytes = 400 * kMB, .max_heap_was_given = true};
  std::vector<FileGroup> deleted_files;
  std::vector<TmpfsMount> mounts;
};

// Makes the pod what it is after that many minutes.
using History = std::function<void(Pod&, Bytes minutes)>;

Snapshot moment(const History& history, int minutes) {
  Pod pod;
  history(pod, minutes);
  Snapshot dump{.process = ProcessInfo{.pid = 1,
                                       .jvm = "HotSpot",
                                       .time_ns = minutes * kMinuteNs + kSecondNs,
                                       .trigger = Trigger::interval}};
  for (const auto& [name, bytes] :
       {std::pair{"Java Heap", pod.heap_bytes}, {"Code", 100 * kMB}, {"Zlib", pod.zlib_bytes}}) {
    dump.categories.push_back(
        {.name = name, .reserved_bytes = bytes, .committed_bytes = bytes, .mmap = {bytes, bytes}});
    dump.resident.rows.push_back({.kind = RowKind::category, .name = name, .bytes = bytes});
    dump.total.committed_bytes = dump.resident.rss_bytes += bytes;
  }
  dump.total.reserved_bytes = dump.total.committed_bytes;
  Cgroup& cgroup = dump.cgroup.emplace(pod.cgroup);
  cgroup.process_bytes = dump.resident.rss_bytes;
  cgroup.charge_bytes = cgroup.process_bytes + cgroup.other_processes_bytes + cgroup.page_cache_bytes +
                        cgroup.shared_memory_bytes + cgroup.kernel_bytes.value_or(0);
  cgroup.working_set_bytes = cgroup.charge_bytes;
  cgroup.unreclaimable_bytes =
      cgroup.charge_bytes - cgroup.page_cache_bytes - cgroup.reclaimable_slab_bytes.value_or(0);
  dump.jvm_sizing = pod.sizing;
  dump.deleted_files = pod.deleted_files;
  dump.tmpfs_mounts = pod.mounts;
  return dump;
}

Snapshot dump_after(int minutes, const History& history) {
  Snapshot dump = moment(history, minutes);
  for (int minute = 0; minute <= minutes; ++minute) {
    const Snapshot then = moment(history, minute);
    TimelinePoint& point = dump.timeline.emplace_back();
    point.time_ns = then.process.value().time_ns;
    point.rss_bytes = then.resident.rss_bytes;
    point.cgroup_charge_bytes = then.cgroup.value().charge_bytes;
    point.cgroup = levels_of(then.cgroup.value());
    for (const Category& category : then.categories) {
      point.categories.push_back({category.name, category.committed_bytes});
    }
  }
  return dump;
}

struct Answer : Explanation {
  explicit Answer(const std::vector<Snapshot>& dumps) : Explanation(explain(dumps)) {
    write_explanation_json(*this, [&](std::string_view piece) { json += piece; });
    for (const Finding& finding : findings) {
      rules +=
          (rules.empty() ? "" : ", ") + std::string(finding.rule) + (finding.levelled ? " (levelled)" : "");
    }
  }
  explicit Answer(const History& history) : Answer({dump_after(30, history), dump_after(60, history)}) {}

  std::string json;
  std::string rules;
};

void level(Pod& /*pod*/, Bytes /*minutes*/) {}

void leak_files(Pod& pod, Bytes minutes) {
  pod.cgroup.shared_memory_bytes = 2 * minutes * kMB;
  pod.deleted_files = {{"/dev/shm", "7.log", minutes, 2 * minutes * kMB, true}};
}

}  // namespace

TEST_CASE("limit: a level process is told what it needs, with its heap full") {
  const Answer answer(level);
  CHECK(answer.rules.empty());
  const LimitReport limit = answer.limit.value();
  CHECK_FALSE(limit.seconds_left);
  CHECK(limit.needed_bytes == 560 * kMB);
  CHECK_THAT(limit.outlook.front(), contains("level") && contains("500.0MB with its heap of 400.0MB full"));
}

TEST_CASE("limit: a leak has a rate and a time left, which swap prolongs and memory.high cuts short") {
  const auto leak_under = [](const Cgroup& terms) {
    const Answer answer([&](Pod& pod, Bytes minutes) {
      pod.zlib_bytes = 4 * minutes * kMB;
      pod.cgroup = terms;
    });
    CHECK(answer.rules == "native_growth");
    CHECK_FALSE(answer.limit.value().needed_bytes);
    return std::lround(answer.limit.value().seconds_left.value() / 60);
  };
  CHECK(leak_under({.limit_bytes = kGB, .page_cache_bytes = 100 * kMB}) == 96);
  CHECK(leak_under({.limit_bytes = kGB, .swap_bytes = 0, .swap_left_bytes = 400 * kMB}) == 196);
  CHECK(leak_under({.limit_bytes = kGB, .high_bytes = 800 * kMB}) == 40);
  CHECK(leak_under({.high_bytes = 800 * kMB}) == 40);
}

TEST_CASE("limit: it is null without one, and the parts add up whatever the figures") {
  CHECK_THAT(Answer([](Pod& pod, Bytes) { pod.cgroup.limit_bytes.reset(); }).json,
             contains("\"limit\": null"));
  CHECK_FALSE(Answer([](Pod& pod, Bytes) { pod.cgroup.limit_bytes = Bytes{1} << 61; }).limit);
  for (const Bytes charge_bytes : {Bytes{0}, kMB + 1, 400 * kMB, 999 * kMB}) {
    for (const Bytes process_bytes : {Bytes{0}, 77 * kMB, 900 * kMB}) {
      Snapshot dump = dump_after(1, level);
      dump.cgroup = {.limit_bytes = kGB,
                     .charge_bytes = charge_bytes,
                     .process_bytes = process_bytes,
                     .page_cache_bytes = 3 * kMB};
      const LimitReport limit = Answer({dump}).limit.value();
      Bytes bytes = 0;
      for (const LimitPart& part : limit.parts) {
        CHECK(part.bytes > 0);
        bytes += part.bytes;
      }
      CHECK(bytes == charge_bytes);
    }
  }
}

TEST_CASE("limit: flags that cannot fit are a diagnosis, but not where a leak takes the room") {
  const Answer early([](Pod& pod, Bytes) {
    pod.sizing = {.max_heap_bytes = 4 * kGB, .max_heap_was_given = false, .container_support = false};
  });
  CHECK(early.rules == "heap");
  CHECK_THAT(early.json, contains("without looking at the limit") && contains("Set -Xmx816m"));
  CHECK(Answer([](Pod& pod, Bytes) {
          pod.sizing.max_heap_bytes = 700 * kMB;
          pod.zlib_bytes = 300 * kMB;
        }).rules == "heap");
  CHECK(Answer([](Pod& pod, Bytes minutes) { pod.zlib_bytes = 10 * minutes * kMB; }).rules ==
        "native_growth");
  CHECK(Answer([](Pod& pod, Bytes minutes) { pod.heap_bytes = 6 * minutes * kMB; }).rules.empty());
}

TEST_CASE("limit: a dump without history blames what is large, and not the flags") {
  const auto alone = [](const History& history) { return Answer({moment(history, 60)}).rules; };
  CHECK(alone([](Pod& pod, Bytes) { pod.cgroup.shared_memory_bytes = 600 * kMB; }) == "shared_memory");
  CHECK(alone([](Pod& pod, Bytes) { pod.zlib_bytes = 600 * kMB; }) == "largest");
  CHECK(alone([](Pod& pod, Bytes) { pod.sizing.max_heap_bytes = 2 * kGB; }) == "heap");
  CHECK(Answer([](Pod& pod, Bytes) { pod.cgroup.shared_memory_bytes = 500 * kMB; }).rules ==
        "shared_memory (levelled)");
}

TEST_CASE("limit: a tmpfs that fills is named, and one that is level is no alarm") {
  const auto fill = [](Pod& pod, Bytes bytes) {
    pod.cgroup.shared_memory_bytes = bytes;
    pod.mounts = {{"/run", 900 * kMB}, {"/cache", bytes, kGB, {{"/cache/up", "a.tmp", 9, bytes, true}}}};
  };
  const History growing = [&](Pod& pod, Bytes minutes) { fill(pod, 9 * minutes * kMB); };
  for (const Answer& answer : {Answer(growing), Answer({dump_after(60, growing)})}) {
    CHECK(answer.rules == "shared_memory");
    CHECK_THAT(answer.json, contains("The tmpfs /cache holds 540.0MB") && contains("9 files in /cache/up"));
  }
  CHECK(Answer([&](Pod& pod, Bytes) { fill(pod, 200 * kMB); }).rules.empty());
}

TEST_CASE("limit: deleted files that pile up are found without a cgroup, and a scratch file is not") {
  CHECK(Answer(leak_files).rules == "deleted_files");
  Snapshot alone = dump_after(60, leak_files);
  alone.cgroup.reset();
  const Answer answer({alone});
  CHECK(answer.rules == "deleted_files");
  CHECK_THAT(answer.json, contains("holds 60 deleted files open, with 120.0MB in all") && contains("7.log"));

  CHECK(Answer([](Pod& pod, Bytes minutes) {
          pod.deleted_files = {{"/tmp", "7.log", minutes, 2 * minutes * kMB, false}};
        })
            .findings.at(0)
            .owner == "Deleted Files");
  CHECK(Answer([](Pod& pod, Bytes) {
          pod.deleted_files = {{"/", "memfd:pool", 2, 64 * kMB, true}};
        }).rules.empty());
  CHECK(Answer([](Pod& pod, Bytes) {
          pod.deleted_files = {{"/dev/shm", "a", 40, 64 * kMB, true}};
        }).rules == "deleted_files (levelled)");
}

TEST_CASE("limit: other processes matter only near the limit") {
  const auto neighbours = [](Bytes mb_a_minute) {
    return Answer([=](Pod& pod, Bytes minutes) {
      pod.cgroup.other_processes_bytes = mb_a_minute * minutes * kMB;
      pod.cgroup.other_processes = {{"curl", minutes, pod.cgroup.other_processes_bytes}};
    });
  };
  CHECK(neighbours(9).rules == "other_processes");
  CHECK_THAT(neighbours(9).json, contains("540.0MB is in 60 processes named curl"));
  CHECK(neighbours(3).rules.empty());
}

TEST_CASE("limit: the kernel's sockets are an alarm, and its caches are none") {
  const Answer sockets(
      [](Pod& pod, Bytes minutes) { pod.cgroup.kernel_bytes = pod.cgroup.socket_bytes = 5 * minutes * kMB; });
  CHECK(sockets.rules == "kernel");
  CHECK_THAT(sockets.json, contains("300.0MB of it is socket buffers"));

  const Answer names([](Pod& pod, Bytes minutes) {
    pod.cgroup.kernel_bytes = pod.cgroup.reclaimable_slab_bytes = 10 * minutes * kMB;
  });
  CHECK(names.rules == "caches (levelled)");
  CHECK_THAT(names.json, contains("cache of file names") && contains("kubelet"));
  CHECK_FALSE(names.limit.value().seconds_left);
  CHECK(Answer([](Pod& pod, Bytes minutes) { pod.cgroup.page_cache_bytes = 10 * minutes * kMB; }).rules ==
        "caches (levelled)");
  CHECK(
      Answer([](Pod& pod, Bytes minutes) { pod.cgroup.page_cache_bytes = 5 * minutes * kMB; }).rules.empty());
}

TEST_CASE("limit: the printed report alone gives the same parts") {
  const Snapshot dump = dump_after(60, [](Pod& pod, Bytes minutes) {
    leak_files(pod, minutes);
    pod.deleted_files.push_back({"/var/my logs", "a b.log", 2, 3 * kMB, false});
    pod.mounts = {{"/dev/shm", 130 * kMB, {}, {{"/dev/shm/up", "a.tmp", 9, 10 * kMB, true}}}};
    pod.cgroup.kernel_bytes = 9 * kMB;
    pod.cgroup.reclaimable_slab_bytes = pod.cgroup.swap_bytes = 4 * kMB;
    pod.cgroup.high_bytes = pod.cgroup.swap_left_bytes = 900 * kMB;
    pod.sizing.max_heap_was_given.reset();
  });
  std::string log;
  for (const char letter : text_of(dump)) {
    log += letter == '\n' ? "\n2026-01-31T23:59:07Z stdout F " : std::string(1, letter);
  }
  for (const std::string& text : {text_of(dump), log}) {
    const Snapshot read = read_text(text, "log").snapshot;
    CHECK(read.cgroup == dump.cgroup);
    CHECK(read.jvm_sizing == dump.jvm_sizing);
    CHECK(read.deleted_files == dump.deleted_files);
    CHECK(read.tmpfs_mounts == dump.tmpfs_mounts);
    const LimitReport limit = Answer({read}).limit.value();
    CHECK(limit.parts.at(0).owner == "Java Heap");
    CHECK(limit.parts.at(0).bytes == 300 * kMB);
  }
}

TEST_CASE("limit: the dumps of an earlier release, which lack the finer figures, are still explained") {
  const auto old_dump = [](int minutes, const History& history) {
    Snapshot dump = dump_after(minutes, history);
    dump.jvm_sizing.reset();
    Cgroup& cgroup = dump.cgroup.value();
    cgroup.unreclaimable_bytes = cgroup.working_set_bytes = cgroup.reclaimable_slab_bytes = std::nullopt;
    for (TimelinePoint& point : dump.timeline) {
      point.cgroup.reset();
    }
    return dump;
  };
  const History kernel = [](Pod& pod, Bytes minutes) { pod.cgroup.kernel_bytes = 10 * minutes * kMB; };
  for (const Answer& answer :
       {Answer({old_dump(1, kernel), old_dump(60, kernel)}), Answer({old_dump(60, kernel)})}) {
    CHECK(answer.rules == "kernel");
    CHECK_THAT(answer.json, contains("dentry"));
  }
  CHECK(Answer({old_dump(60, [](Pod& pod, Bytes minutes) { pod.heap_bytes = 14 * minutes * kMB; })}).rules ==
        "heap");
}

}  // namespace memstat::test
