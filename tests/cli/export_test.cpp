// Each export is judged by the tool that users feed it to.
#include <fmt/format.h>

#include "report/json_writer.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/jdk.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

class ExportedDumps {
 public:
  std::string add(const Snapshot& snapshot) {
    std::string json;
    write_json(snapshot, [&](std::string_view piece) { json += piece; });
    fs::path path = folder_ / fmt::format("{}.json", files_.size());
    write_file(path, json);
    return files_.emplace_back(path);
  }

  std::string output() const { return folder_ / "out"; }

  Outcome export_as(const std::string& format, Arguments arguments = {}) const {
    arguments.insert(arguments.begin(), {"export", "--format", format});
    arguments.insert(arguments.end(), files_.begin(), files_.end());
    return run_memstat(arguments);
  }

 private:
  TempDir folder_;
  Arguments files_;
};

// The same process a minute later, with one more compilation and change of state.
Snapshot later_snapshot(const std::string& name = "example") {
  Snapshot snapshot = example_snapshot(name);
  snapshot.process.value().time_ns *= 2;
  snapshot.total.committed_bytes += 10 * kMB;
  snapshot.categories.back().committed_bytes += 10 * kMB;
  snapshot.compilations.push_back(
      {.compile_id = 90, .compiler = "C1", .method = "App::cut(Ljava/la)", .peak_arena_bytes = kMB});
  snapshot.region_changes.push_back({.sequence = 2, .from = "Regular", .to = "Trash", .inferred = true});
  return snapshot;
}

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) {
    ++count;
  }
  return count;
}

}  // namespace

TEST_CASE("export: folded stacks add up to the committed total") {
  ExportedDumps dumps;
  dumps.add(example_snapshot());
  CHECK(dumps.export_as("folded").out ==
        "Java Heap;Universe::reserve_heap() 67108864\n"
        "Thread;[generated code] 100\n"
        "Thread;[no call site] 1048476\n"
        "Thread;[thread stacks] 1048576\n"
        "Zlib;App.leak(App.java:7);java.util.zip.Deflater.<init>(Deflater.java:206);example;libz.so.1+0x2040 "
        "18874368\n"
        "Zlib;[no Java caller];example;libz.so.1+0x2040 6291456\n");
  CHECK_THAT(dumps.export_as("folded", {"--native"}).out,
             contains("Zlib;example;libz.so.1+0x2040 25165824\n"));
}

TEST_CASE("export: a caller and a site are joined only by the bytes that they must share") {
  const auto folded = [](Bytes first_caller_bytes, Bytes first_site_bytes) {
    const auto site = [](const char* function, Bytes bytes) {
      return Site{"Zlib", {{.function = function}}, Blocks{bytes, 1}};
    };
    ExportedDumps dumps;
    dumps.add({.total = {100, 100},
               .categories = {{"Zlib", 100, 100, {100, 2}}},
               .sites = {site("deflate", first_site_bytes), site("inflate", 100 - first_site_bytes)},
               .java_callers = {{"Zlib", {"A.a()"}, "", first_caller_bytes, 1},
                                {"Zlib", {"B.b()"}, "", 100 - first_caller_bytes, 1}}});
    return dumps.export_as("folded").out;
  };
  CHECK(folded(80, 90) == "Zlib;A.a() 10\nZlib;A.a();deflate 70\nZlib;B.b() 10\nZlib;B.b();deflate 10\n");
  CHECK(folded(100, 60) == "Zlib;A.a();deflate 60\nZlib;A.a();inflate 40\n");
  CHECK(folded(50, 50) == "Zlib;A.a() 50\nZlib;B.b() 50\n");
}

TEST_CASE("export: a name cannot add a frame or a folded line") {
  ExportedDumps dumps;
  dumps.add(example_snapshot(kAwkwardName));
  std::string folded = dumps.export_as("folded", {"--native"}).out;
  CHECK(occurrences(folded, "\n") == 5);
  CHECK(occurrences(folded, ";") == 6);
  CHECK(occurrences(folded, "\x1b") == 0);
  CHECK(folded_total(folded) == 90 * kMB);
}

TEST_CASE("export: processes add up, and of each the latest dump counts") {
  ExportedDumps dumps;
  dumps.add(later_snapshot());
  dumps.add(example_snapshot());
  Snapshot other = example_snapshot();
  other.process.value().pid = 7;
  dumps.add(other);
  Outcome folded = dumps.export_as("folded");
  CHECK(folded_total(folded.out) == 190 * kMB);
  CHECK_THAT(folded.err, contains("only the latest dump"));
  CHECK_THAT(dumps.export_as("prometheus").out,
             contains("memstat_committed_bytes{category=\"Zlib\",process=\"4242@web\"} 35651584\n") &&
                 contains("memstat_committed_bytes{category=\"Zlib\",process=\"7@web\"} 25165824\n"));
  CHECK_THAT(dumps.export_as("jfr").err, contains("a recording holds only one"));
}

TEST_CASE("export: go tool pprof shows the dump's total") {
  auto go = find_program("go");
  if (!go) return;
  ExportedDumps dumps;
  dumps.add(example_snapshot(kAwkwardName));
  auto pprof = [&](const std::string& flag) {
    return run({.arguments = {*go, "tool", "pprof", "-top", flag, dumps.output()}});
  };
  REQUIRE(dumps.export_as("pprof", {"-o", dumps.output()}).status == 0);
  Outcome space = pprof("-unit=B");
  CHECK(space.err.empty());
  CHECK_THAT(space.out,
             contains("Type: inuse_space") && contains(fmt::format("100% of {}B total", 90 * kMB)));
  CHECK_THAT(pprof("-inuse_objects").out, contains("of 503 total"));
  CHECK_THAT(pprof("-lines").out, contains("App.leak App.java:7"));

  REQUIRE(dumps.export_as("pprof", {"--native", "-o", dumps.output()}).status == 0);
  CHECK_THAT(pprof("-unit=B").out, contains("</script>") && !contains("\x1b"));
}

TEST_CASE("export: promtool accepts the metrics, whose labels are bounded") {
  Snapshot snapshot = example_snapshot();
  snapshot.categories.push_back({.name = std::string(kAwkwardName) + "\xff", .committed_bytes = kMB});
  for (int library = 0; library < 500; ++library) {
    snapshot.categories.push_back({.name = fmt::format("Lib {}", library), .committed_bytes = 10});
  }
  ExportedDumps dumps;
  dumps.add(snapshot);
  std::string metrics = dumps.export_as("prometheus").out;
  CHECK(occurrences(metrics, "\nmemstat_committed_bytes{") == 3 + 50 + 1);
  CHECK_THAT(metrics, contains("memstat_committed_bytes{category=\"Remaining\"} 4510\n") &&
                          contains("</script>") && contains("\nmemstat_cgroup_limit_bytes 104857600\n"));

  auto promtool = find_program("promtool");
  if (!promtool) return;
  Outcome checked = run({.arguments = {*promtool, "check", "metrics"}}, metrics);
  CHECK(checked.err.empty());
  CHECK(checked.status == 0);
}

TEST_CASE("export: each JDK's jfr prints every event once") {
  ExportedDumps dumps;
  dumps.add(later_snapshot());
  dumps.add(example_snapshot());
  dumps.add(example_snapshot());
  REQUIRE(dumps.export_as("jfr", {"-o", dumps.output() + ".jfr"}).status == 0);
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Outcome printed = run(
        {.arguments = {jdk.tool("jfr"), "print", dumps.output() + ".jfr"}, .environment = {{"TZ", "UTC"}}});
    CAPTURE(printed.out, printed.err);
    REQUIRE(printed.status == 0);
    for (auto [event, count] : {std::pair("NativeMemoryUsageTotal", 2),
                                {"NativeMemoryUsage", 6},
                                {"Compilation", 2},
                                {"CompilerQueueUtilization", 2},
                                {"ShenandoahHeapRegionInformation", 4},
                                {"ShenandoahHeapRegionStateChange", 2}}) {
      CHECK(occurrences(printed.out, fmt::format("jdk.{} {{", event)) == count);
    }
    for (const char* line :
         {"startTime = 22:14:20.000", "startTime = 22:15:20.000", "type = \"Zlib\"", "committed = 34.0 MB",
          "duration = 250", "method = App.example(int)", "compiler = \"c2\"", "isOsr = true",
          "arenaBytes = 9.0 MB", "eventThread = \"C2 CompilerThread0\"", "peakQueueSize = 9",
          "totalAddedCount = 14", "start = 0xF0040000", "to = \"Trash\"", "inferred = true"}) {
      CHECK_THAT(printed.out, contains(line));
    }
  }
}

TEST_CASE("export: jfr view renders the committed memory") {
  ExportedDumps dumps;
  dumps.add(example_snapshot(kAwkwardName));
  dumps.add(later_snapshot(kAwkwardName));
  std::string recording = dumps.output() + ".jfr";
  REQUIRE(dumps.export_as("jfr", {"-o", recording}).status == 0);
  for (const Jdk& jdk : jdks({21, 25})) {
    std::string view =
        run({.arguments = {jdk.tool("jfr"), "view", "native-memory-committed", recording}}).out;
    std::erase(view, ' ');
    // First, average, last and largest.
    CHECK_THAT(view, contains("Zlib24.0MB29.0MB34.0MB34.0MB\n"));
    CHECK_THAT(run({.arguments = {jdk.tool("jfr"), "print", recording}}).out,
               contains("</script>") && !contains("\x1b"));
  }
}

TEST_CASE("export: a bad target is named, and no dump is overwritten") {
  ExportedDumps dumps;
  std::string dump = dumps.add(example_snapshot());
  auto refusal = [&](const std::string& format, const std::string& output) {
    Outcome outcome = dumps.export_as(format, {"-o", output});
    CHECK(outcome.status == 2);
    return outcome.err;
  };
  CHECK_THAT(refusal("folded", dumps.output() + "/absent"),
             contains("out/absent: No such file or directory"));
  CHECK_THAT(refusal("folded", "/dev/full"), contains("/dev/full: No space left"));
  CHECK_THAT(refusal("folded", dump), contains("one of the dumps"));
  CHECK_THAT(refusal("svg", "-"), contains("--format: svg"));
}

}  // namespace memstat::test
