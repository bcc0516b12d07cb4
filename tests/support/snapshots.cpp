#include "tests/support/snapshots.hpp"

#include <sstream>

#include "report/units.hpp"

namespace memstat::test {
namespace {

constexpr Nanoseconds kSecond = 1'000'000'000;

void add_categories(Snapshot& snapshot) {
  snapshot.total = {.reserved_bytes = 284 * kMB, .committed_bytes = 90 * kMB};
  snapshot.total_malloc = {25 * kMB, 503, 31 * kMB, 600};
  snapshot.total_mmap = {259 * kMB, 65 * kMB, 65 * kMB};
  snapshot.categories = {
      {.name = "Java Heap",
       .reserved_bytes = 256 * kMB,
       .committed_bytes = 64 * kMB,
       .mmap = {256 * kMB, 64 * kMB, 64 * kMB}},
      {.name = "Thread",
       .reserved_bytes = 4 * kMB,
       .committed_bytes = 2 * kMB,
       .malloc = {kMB, 3, kMB, 3},
       .stack = {3 * kMB, kMB, kMB},
       .threads = 3},
      {.name = "Zlib",
       .reserved_bytes = 24 * kMB,
       .committed_bytes = 24 * kMB,
       .malloc = {24 * kMB, 500, 30 * kMB, 597}},
  };
}

void add_sites(Snapshot& snapshot, const std::string& name) {
  Frame stripped{.address = 0x7f0000002040, .offset = 0x2040, .library = "libz.so.1", .build_id = "1f95d549"};
  Frame caller{.address = 0x7f0000103010, .function = name, .offset = 0x10, .library = "libzip.so"};
  Frame heap{.address = 0x7f0000204020,
             .function = "Universe::reserve_heap()",
             .offset = 0x20,
             .library = "libjvm.so"};
  snapshot.sites = {
      {.category = "Zlib", .frames = {stripped, caller}, .malloc = Blocks{24 * kMB, 500, 30 * kMB, 597}},
      {.category = "Thread", .frames = {{.address = 0x7f0000305000}}, .malloc = Blocks{100, 1, 100, 1}},
      {.category = "Java Heap", .frames = {heap}, .mmap = Space{256 * kMB, 64 * kMB, 64 * kMB}},
  };
  snapshot.regions = {{{0xf0000000, 0x100000000}, "Java Heap", {heap}, {{0xf0000000, 0xf4000000}}}};
  snapshot.thread_pools = {{name, 3, 3 * kMB, kMB, 24 * kMB, 500, {{"Zlib", 24 * kMB}}}};
  snapshot.java_callers = {{"Zlib",
                            {"java.util.zip.Deflater.<init>(Deflater.java:206)", "App.leak(App.java:7)"},
                            name,
                            18 * kMB,
                            375}};
}

void add_jit(Snapshot& snapshot, const std::string& name) {
  snapshot.compilations = {{77, "C2", "App::" + name + "(I)V", 4, true, "C2 CompilerThread0", 4250,
                            2 * kSecond, kSecond / 4, 9 * kMB}};
  snapshot.running_compilations = {
      {78, "C1", "App::run()V", 3, false, "C1 CompilerThread0", 4251, 59 * kSecond, kSecond, 2 * kMB, kMB}};
  snapshot.compiler_totals = {{"C2", 12, kSecond, 20 * kMB, 9 * kMB}};
  snapshot.compiler_queues = {{"C2", 2, 9, 14, 12, 6, 5, 1.5, 1.25, 1, false}};
  snapshot.heap_regions = {{0, "Regular", 0xf0000000, 256 * kKB}, {1, "Empty Committed", 0xf0040000, 0}};
  snapshot.region_changes = {{1, 3 * kSecond, 0, 0xf0000000, 0, "Empty Committed", "Regular", false}};
}

}  // namespace

Snapshot example_snapshot(const std::string& name) {
  Snapshot snapshot;
  snapshot.process = {.pid = 4242,
                      .host = "web",
                      .program = "java",
                      .jvm = "OpenJDK 64-Bit Server VM 21.0.10",
                      .start_unix_ns = 1'700'000'000 * kSecond,
                      .time_ns = 60 * kSecond,
                      .dump_number = 1,
                      .trigger = Trigger::signal};
  snapshot.notes = {{"example", name}};
  snapshot.peak_error_bytes = 64 * kKB;
  add_categories(snapshot);
  add_sites(snapshot, name);
  add_jit(snapshot, name);
  snapshot.resident = {
      .rss_bytes = 70 * kMB,
      .unexplained_bytes = -kMB,
      .rows = {{RowKind::category, "Java Heap", 60 * kMB}, {RowKind::file, name, 11 * kMB, true}},
      .allocator = "glibc"};
  snapshot.cgroup = {.version = 2,
                     .limit_bytes = 100 * kMB,
                     .charge_bytes = 80 * kMB,
                     .process_bytes = 70 * kMB,
                     .page_cache_bytes = 10 * kMB};
  snapshot.timeline = {
      {.time_ns = 30 * kSecond, .rss_bytes = 50 * kMB, .threads = 3, .categories = {{"Zlib", 12 * kMB}}}};
  return snapshot;
}

Bytes folded_total(const std::string& folded) {
  Bytes total = 0;
  std::istringstream lines(folded);
  for (std::string line; std::getline(lines, line);) {
    total += std::stoll(line.substr(line.rfind(' ')));
  }
  return total;
}

}  // namespace memstat::test
