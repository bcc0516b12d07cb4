// Leaks in real libraries and from public reports, and healthy runs of the same programs.
#include <algorithm>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "analyzer/read/json_reader.hpp"
#include "tests/explain/histories.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/stripped_jvm.hpp"

namespace memstat::test {
namespace {

using Words = std::vector<std::string>;

struct Incident {
  // A class of tests/explain/programs, and the case that it is to run, if it has several.
  std::string program;
  std::string part;
  int jdk = 21;
  // Starts of file names: "debian/" is Debian's folder of jars, and "spark/" that of
  // scripts/install-libraries.
  Words jars;
  Arguments flags;
  bool is_stripped = false;

  // What the first finding must be. Its app_method is the line that is marked LEAK, unless there is none to
  // blame.
  std::string owner;
  bool has_line = true;
  Words says;
  // What must be said of the healthy run, besides no alarm.
  Words healthy_says;
  // For a leak of blocks: what a search for holders adds to that finding.
  std::optional<BlockState> state;
  std::string held_by;
};

fs::path programs() {
  return source_dir() / "tests/explain/programs";
}

std::optional<std::string> class_path(const Words& jars) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path spark =
      (cache != nullptr ? fs::path(cache) : fs::path(home != nullptr ? home : "") / ".cache") /
      "memstat/jars";
  std::string path;
  for (const fs::path jar : jars) {
    const std::size_t size = path.size();
    std::error_code absent;
    for (const auto& file :
         fs::directory_iterator(jar.parent_path() == "spark" ? spark : "/usr/share/java", absent)) {
      if (file.path().filename().string().starts_with(jar.filename().string()))
        path += file.path().string() + ":";
    }
    if (path.size() > size) continue;
    skip_unless_ci(jar.string() + " is not installed; scripts/install-libraries adds it");
    return std::nullopt;
  }
  return path;
}

// "(Rocks.java:19)"
std::string marked_line(const Incident& incident) {
  std::istringstream lines(read_file(programs() / (incident.program + ".java")));
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.find("// LEAK" + (incident.part.empty() ? "" : " " + incident.part)) != std::string::npos) break;
  }
  return fmt::format("({}.java:{})", incident.program, number);
}

std::vector<Snapshot> finish(Host& host) {
  finish_cleanly(host);
  std::vector<Snapshot> dumps;
  for (const fs::directory_entry& file : fs::directory_iterator(host.directory())) {
    if (file.path().extension() == ".json") dumps.push_back(read_json(read_file(file.path())));
  }
  std::ranges::sort(dumps, {}, [](const Snapshot& dump) { return dump.timeline.back().time_ns; });
  REQUIRE(dumps.size() > 2);
  // The tests that run beside this one share its cgroup.
  for (Snapshot& dump : dumps) {
    dump.cgroup.reset();
  }
  return dumps;
}

void expect_leak(const Incident& incident, std::span<const Snapshot> dumps) {
  Explanation explanation = explain(dumps);
  INFO(text_of(dumps, explanation));
  REQUIRE_FALSE(explanation.findings.empty());
  const Finding first = explanation.findings.front();
  CHECK_FALSE(first.levelled);
  CHECK_THAT(first.owner, contains(incident.owner));
  if (incident.has_line) {
    CHECK_THAT(first.app_method, contains(marked_line(incident)));
  } else if (!incident.is_stripped) {
    CHECK(first.app_method.empty());
  }
  const std::string text = text_of(dumps, {.findings = {first}});
  for (const std::string& words : incident.says) {
    CHECK_THAT(text, contains(words));
  }
  CHECK_THAT(text, contains(first.app_method) && !contains("bug tracker"));
}

void expect_holder(const Incident& incident, std::span<const Snapshot> dumps) {
  const Explanation explanation = explain(dumps);
  INFO(text_of(dumps, explanation));
  const Finding& first = explanation.findings.at(0);
  CHECK_THAT(first.owner, contains(incident.owner));
  CHECK(first.state.value_or("") == name_of(incident.state.value_or(BlockState{})));
  CHECK_THAT(first.held_by.value_or(""), contains(incident.held_by));
}

// One search, half way: one for each dump would leave gaps in the timeline, by which the run is judged.
void expect_nothing_lost(Host& host) {
  host.await("the fifth dump", [&] { return fs::exists(host.dump_path(5)); });
  const Snapshot dump = read_json(
      run_memstat({"dump", std::to_string(host.pid()), "--holders", "--no-save", "--format", "json"}).out);
  INFO(describe(dump));
  CHECK_FALSE(dump.holder_search.value().partial);
  Bytes lost_bytes = 0;
  for (const Holder& row : dump.holders) {
    if (row.state == BlockState::lost) lost_bytes += row.bytes;
  }
  CHECK(lost_bytes < 1 << 20);
}

std::vector<Snapshot> without_holders(std::vector<Snapshot> dumps) {
  for (Snapshot& dump : dumps) {
    dump.holder_search.reset();
  }
  return dumps;
}

void check(const Incident& incident) {
  const std::optional<std::string> jars = class_path(incident.jars);
  if (!jars) return;
  for (const Jdk& whole : jdks({incident.jdk})) {
    const TempDir classes;
    const Outcome compiled = run(
        {.arguments = {whole.tool("javac"), "-J-XX:TieredStopAtLevel=1", "-proc:none",
                       "-XDignore.symbol.file", "-Xlint:all,-path,-classfile,-deprecation,-try", "-Werror",
                       "-cp", *jars + ".", "-d", classes.path(), programs() / (incident.program + ".java")}});
    INFO(compiled.err);
    REQUIRE(compiled.status == 0);
    const auto stripped = incident.is_stripped ? std::make_unique<StrippedJvm>(whole) : nullptr;
    const auto start = [&](const std::string& mode) {
      Arguments arguments = {
          (stripped ? stripped->jdk : whole).tool("java"),
          "-Xms256m",
          "-Xmx256m",
          "-Djava.io.tmpdir=.",
          "-cp",
          *jars + classes.path().string(),
          fmt::format("-Djava.library.path={0}:/usr/lib/{1}-linux-gnu/jni:/usr/lib/{1}-linux-gnu",
                      (build_dir() / "tests/explain").string(), MEMSTAT_CPU)};
      arguments.insert(arguments.end(), incident.flags.begin(), incident.flags.end());
      for (const std::string& word : {incident.program, incident.part, mode, std::string("9")}) {
        if (!word.empty()) arguments.push_back(word);
      }
      // A process that is killed writes no dump at its exit.
      return std::make_unique<Host>(
          Command{.arguments = arguments,
                  .environment = {{"MEMSTAT_INTERVAL", "1s"},
                                  {"MEMSTAT_AT_EXIT", "0"},
                                  {"MEMSTAT_PRINT", "0"},
                                  {"MEMSTAT_HOLDERS", incident.state && mode != "healthy" ? "all" : "off"}}});
    };
    const bool has_modes = incident.program != "Reported";
    const auto leaking = start(has_modes ? "leak" : "");
    const auto healthy = has_modes ? start("healthy") : nullptr;
    if (healthy) expect_nothing_lost(*healthy);

    const std::vector<Snapshot> searched = finish(*leaking);
    if (incident.state) expect_holder(incident, searched);
    const std::vector<Snapshot> dumps = without_holders(searched);
    expect_leak(incident, dumps);
    expect_leak(incident, std::span(dumps).last(2));
    expect_leak(incident, std::span(dumps).last(1));
    if (!healthy) continue;
    const std::vector<Snapshot> healthy_dumps = finish(*healthy);
    const std::string text = text_of(healthy_dumps);
    INFO(text);
    CHECK(alarms(healthy_dumps).empty());
    CHECK(alarms({healthy_dumps.back()}).empty());
    for (const std::string& words : incident.healthy_says) {
      CHECK_THAT(text, contains(words));
    }
    CHECK_THAT(text, contains("committed memory went from") && !contains("Try:"));
  }
}

Incident reported(Incident incident) {
  incident.program = "Reported";
  incident.jars = {"debian/netty-buffer.jar", "debian/netty-common.jar", "debian/netty-resolver.jar",
                   "debian/netty-transport.jar", "debian/jctools-core.jar"};
  return incident;
}

Incident further(Incident incident) {
  incident.program = "Further";
  return incident;
}

}  // namespace

TEST_CASE("incident: Netty 4.1's pool", "[full]") {
  check({.program = "NettyPool",
         .jars = {"debian/netty-buffer.jar", "debian/netty-common.jar"},
         .owner = "Other",
         .has_line = false,
         .says = {"Netty's pool", "a release() is missing", "only made the pool grow", "leakDetection"},
         .healthy_says = {"Netty's pool", "levelled off"},
         .state = BlockState::held,
         .held_by = "NettyPool.POOL"});
}

TEST_CASE("incident: Netty 4.2's adaptive pool", "[full]") {
  check({.program = "NettyPool",
         .jdk = 25,
         .jars = {"spark/netty-buffer-", "spark/netty-common-"},
         .owner = "Other",
         .has_line = false,
         .says = {"Netty's pool", "a release() is missing", "only made the pool grow", "leakDetection"},
         .healthy_says = {"Netty's pool", "levelled off"},
         .state = BlockState::lost});
}

TEST_CASE("incident: JNA's Native.malloc", "[full]") {
  check({.program = "Jna",
         .jdk = 17,
         .jars = {"debian/jna.jar"},
         .flags = {"-Xmn32m"},
         .owner = "Lib jnidispatch",
         .says = {"JNA's memory", "Native.free", "use a Memory"},
         .healthy_says = {"awaiting-gc", "This is no leak", "Memory.close()"},
         .state = BlockState::lost});
}

TEST_CASE("incident: RocksDB's iterators", "[full]") {
  check({.program = "Rocks",
         .jars = {"spark/rocksdbjni-"},
         .owner = "Lib rocksdbjni",
         .says = {"Close each RocksIterator"},
         .healthy_says = {"levelled off", "capacity of RocksDB's block cache"},
         .state = BlockState::held,
         .held_by = "thread main"});
}

TEST_CASE("incident: Lucene's readers", "[full]") {
  check({.program = "Lucene",
         .jdk = 17,
         .jars = {"debian/lucene-core-8"},
         .owner = "Mapped Files",
         .says = {".cfs is mapped ", "Close each Lucene IndexReader"},
         .state = BlockState::held,
         .held_by = "Lucene.CURSORS"});
}

TEST_CASE("incident: SQLite's statements", "[full]") {
  check({.program = "Sqlite",
         .jdk = 11,
         .jars = {"debian/sqlite-jdbc.jar"},
         .owner = "Lib sqlite",
         .says = {"Close each PreparedStatement"},
         .state = BlockState::held,
         .held_by = "thread main"});
}

TEST_CASE("incident: zstd's streams", "[full]") {
  check({.program = "ZstdStreams",
         .jars = {"debian/zstd-jni.jar"},
         .owner = "Lib zstd",
         .says = {"Close each ZstdOutputStreamNoFinalizer"},
         .state = BlockState::lost});
}

TEST_CASE("incident: Arrow's vectors", "[full]") {
  check({.program = "Arrow",
         .jars = {"spark/arrow-", "spark/flatbuffers-", "spark/slf4j-", "spark/netty-", "spark/jackson-"},
         .flags = {"--add-opens=java.base/java.nio=ALL-UNNAMED"},
         .owner = "Other",
         .says = {"Close each Arrow vector"},
         .state = BlockState::held,
         .held_by = "INNER_ALLOCATOR"});
}

TEST_CASE("incident: Groovy's scripts", "[full]") {
  check({.program = "Groovy",
         .jars = {"debian/groovy-all.jar"},
         .flags = {"-XX:TieredStopAtLevel=1"},
         .owner = "Metaspace",
         .says = {" groovy.lang.GroovyClassLoader$InnerLoader", "CallSiteClassLoader", "Compile once"}});
}

TEST_CASE("incident: direct buffers in a stripped JVM", "[full]") {
  check({.program = "Direct",
         .jdk = 17,
         .is_stripped = true,
         .owner = "JVM",
         .has_line = false,
         .says = {"not its heap", "direct buffers", "debug symbols"},
         .state = BlockState::held,
         .held_by = "Direct.KEPT"});
}

TEST_CASE("incident: tiny blocks") {
  check({.program = "TinyBlocks",
         .jdk = 8,
         .owner = "Internal",
         .says = {"only rises", "an hour", "Unsafe.freeMemory"},
         .state = BlockState::lost});
}

TEST_CASE("reported: GetStringUTFChars") {
  check(reported({.part = "utf-chars",
                  .owner = "Internal",
                  .says = {"libreported.so", "ReleaseStringUTFChars", "No garbage collection frees"},
                  .state = BlockState::lost}));
}

TEST_CASE("reported: local references", "[full]") {
  check(reported({.part = "local-refs",
                  .jdk = 17,
                  .owner = "Internal",
                  .has_line = false,
                  .says = {"dispatch_events in libreported.so", "DeleteLocalRef", "PopLocalFrame"}}));
}

TEST_CASE("reported: what JVMTI returns", "[full]") {
  check(reported({.part = "jvmti",
                  .jdk = 11,
                  .owner = "Internal",
                  .says = {"libreported.so", "Deallocate", "upgrade that agent"},
                  .state = BlockState::lost}));
}

TEST_CASE("reported: interned keys", "[full]") {
  check(reported({.part = "intern",
                  .jdk = 8,
                  .flags = {"-XX:+UseG1GC", "-XX:StringTableSize=4000037"},
                  .owner = "Symbol",
                  .says = {"String.intern", "INTERN_FIELD_NAMES"}}));
}

TEST_CASE("reported: lambda classes", "[full]") {
  check(reported({.part = "lambdas",
                  .owner = "Metaspace",
                  .says = {"Reported$$Lambda", "a long-lived", "once, and cache it"}}));
}

TEST_CASE("reported: deleted files in /dev/shm", "[full]") {
  check(reported({.part = "shm",
                  .owner = "Shared Memory",
                  .has_line = false,
                  .says = {"deleted", "/dev/shm", "reported"}}));
}

TEST_CASE("reported: a peer that does not read", "[full]") {
  check(reported({.part = "slow-peer",
                  .owner = "Other",
                  .has_line = false,
                  .says = {"under a channel write", "isWritable()", "leakDetection.level=paranoid"},
                  .state = BlockState::held,
                  .held_by = "Reported$Feed.channel"}));
}

TEST_CASE("reported: array elements", "[full]") {
  check(further({.part = "arrayElements",
                 .jdk = 25,
                 .owner = "Internal",
                 .says = {"libfurther.so", "ReleaseIntArrayElements"},
                 .state = BlockState::lost}));
}

TEST_CASE("reported: global references", "[full]") {
  check(further(
      {.part = "globalRefs", .jdk = 17, .owner = "Internal", .says = {"libfurther.so", "DeleteGlobalRef"}}));
}

TEST_CASE("reported: threads that end attached", "[full]") {
  check(further({.part = "undetachedThreads",
                 .owner = "Thread",
                 .has_line = false,
                 .says = {"call_back in libfurther.so", "DetachCurrentThread"}}));
}

TEST_CASE("reported: directory streams", "[full]") {
  check(further({.part = "directoryStreams",
                 .jdk = 11,
                 .owner = "Lib nio",
                 .says = {"Close the stream", "Files.list"},
                 .state = BlockState::lost}));
}

TEST_CASE("reported: image readers", "[full]") {
  check(further(
      {.part = "imageReaders", .owner = "jpeg", .says = {"dispose()"}, .state = BlockState::awaiting_gc}));
}

TEST_CASE("reported: watch services", "[full]") {
  check(further({.part = "watchServices", .owner = "Thread", .says = {"close()", "newWatchService"}}));
}

TEST_CASE("reported: resources of a jar", "[full]") {
  check(further({.part = "jarResources",
                 .jdk = 8,
                 .owner = "Zlib",
                 .says = {"close() on what URLClassLoader.getResourceAsStream returns"},
                 .state = BlockState::held,
                 .held_by = "JarFileFactory.fileCache"}));
}

TEST_CASE("reported: an Inflater that was passed to a stream", "[full]") {
  check(further({.part = "passedInflaters",
                 .jdk = 11,
                 .owner = "Zlib",
                 .says = {"Call end()", "passed to it"},
                 .state = BlockState::awaiting_gc}));
}

TEST_CASE("reported: a static Arena", "[full]") {
  check(further({.part = "staticArena",
                 .jdk = 25,
                 .owner = "Other",
                 .says = {"Close the Arena", "automatic one that is kept"},
                 .state = BlockState::held,
                 .held_by = "Further.arena"}));
}

TEST_CASE("reported: monitors that are never deflated", "[full]") {
  check(further({.part = "idleMonitors",
                 .flags = {"-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedAsyncDeflationInterval=0",
                           "-XX:MonitorUsedDeflationThreshold=0"},
                 .owner = "Object Monitors",
                 .says = {"deflate"}}));
}

}  // namespace memstat::test
