// Problems that real programs have had, on real JVMs: explain must put the true cause first.
#include "analyzer/explain/explain.hpp"

#include <algorithm>

#include "analyzer/explain/output.hpp"
#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

using Dumps = std::vector<Snapshot>;

// A heap that neither grows nor, in most cases, fills up.
Command case_command(const Jdk& jdk, const std::string& method, Arguments flags = {}) {
  flags.insert(flags.begin(),
               {"-XX:+UseSerialGC", "-Xms96m", "-Xmx96m", "-Xmn64m", "-XX:MaxDirectMemorySize=1g"});
  return {.arguments = jdk.java(flags, {"Cases", method}),
          .environment = {{"MEMSTAT_JAVA_STACKS", "1"}, {"MEMSTAT_PRINT", "0"}}};
}

// A dump at each step. The last is taken again until `is_done` holds.
Dumps run_case(
    Command command,
    const std::function<bool(const Snapshot&)>& is_done = [](const Snapshot&) { return true; }) {
  Host host(std::move(command));
  Dumps dumps;
  while (host.await_line("step").empty()) {
    dumps.push_back(host.dump());
    host.send();
  }
  dumps.emplace_back();
  host.await("the last dump", [&] { return is_done(dumps.back() = host.dump()); });
  return dumps;
}

// The tests that run beside this one share its cgroup.
std::vector<Finding> findings_in(std::span<const Snapshot> dumps) {
  std::vector<Finding> findings = explain(dumps).findings;
  std::erase_if(findings,
                [](const Finding& finding) { return finding.kind == FindingKind::outside_process; });
  return findings;
}

std::string text_with_all_frames(std::span<const Snapshot> dumps) {
  std::string text;
  write_explanation_text(dumps, {.findings = findings_in(dumps)}, Frames::all,
                         [&](std::string_view piece) { text += piece; });
  return text;
}

// Checks the first finding, and gives it.
Finding expect_first(std::span<const Snapshot> dumps, FindingKind kind, const std::string& owner,
                     Bytes least_mb, Bytes most_mb) {
  UNSCOPED_INFO(text_with_all_frames(dumps));
  const std::vector<Finding> findings = findings_in(dumps);
  Finding first = findings.empty() ? Finding() : findings.front();
  REQUIRE(first.owner + " " + std::string(name_of(first.kind)) == owner + " " + std::string(name_of(kind)));
  CHECK(first.bytes >= least_mb * kMB);
  CHECK(first.bytes <= most_mb * kMB);
  return first;
}

std::string joined(const std::vector<std::string>& sentences) {
  std::string text;
  for (const std::string& sentence : sentences) {
    text += sentence + "\n";
  }
  return text;
}

auto is_drained(const std::string& name) {
  return [name](const Snapshot& dump) { return category(dump, name).malloc.bytes < kMB; };
}

// Oldest first.
std::vector<std::string> json_files_in(const fs::path& folder) {
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".json") files.push_back(entry.path());
  }
  std::ranges::sort(files, {}, [](const std::string& file) { return std::pair(file.size(), file); });
  return files;
}

void expect_nothing(std::span<const Snapshot> dumps) {
  INFO(text_with_all_frames(dumps));
  CHECK(std::ranges::all_of(findings_in(dumps), &Finding::levelled));
}

// Whichever of its dumps are given.
void expect_healthy(Command command) {
  command.environment = {{"MEMSTAT_INTERVAL", "250ms"}, {"MEMSTAT_AT_EXIT", "1"}, {"MEMSTAT_PRINT", "0"}};
  Host host(std::move(command));
  REQUIRE(host.finish().status == 0);
  Dumps dumps;
  for (const std::string& file : json_files_in(host.directory())) {
    dumps.push_back(read_json(read_file(file)));
    expect_nothing({&dumps.back(), 1});
  }
  REQUIRE(dumps.size() >= 2);
  expect_nothing(dumps);
  expect_nothing(Dumps{dumps.front(), dumps.back()});
}

}  // namespace

TEST_CASE("explain: unclosed GZIP streams") {
  for (const Jdk& jdk : jdks({8})) {
    const Finding first =
        expect_first(run_case(case_command(jdk, "unclosedGzip")), FindingKind::growth, "Zlib", 76, 78);
    CHECK_THAT(first.java_method, contains("Cases.unclosedGzip(Cases.java:"));
    CHECK_THAT(joined(first.evidence), contains("outlived"));
    CHECK_THAT(joined(first.advice), contains("end()"));
  }
}

TEST_CASE("explain: Deflaters left to the Cleaner") {
  for (const Jdk& jdk : jdks({11})) {
    const Dumps dumps = run_case(case_command(jdk, "droppedDeflaters"), is_drained("Zlib"));
    CHECK_THAT(expect_first(dumps, FindingKind::awaiting_gc, "Zlib", 100, 103).java_method,
               contains("Cases.droppedDeflaters("));
    expect_first({&dumps.back(), 1}, FindingKind::awaiting_gc, "Zlib", 100, 103);
    // Before the collection nobody can know, and the advice is how to find out.
    const Finding early = expect_first({dumps.data(), 2}, FindingKind::growth, "Zlib", 100, 103);
    CHECK_THAT(joined(early.advice), contains("GC.run"));
  }
}

TEST_CASE("explain: a cached NIO buffer in each thread") {
  for (const Jdk& jdk : jdks({17})) {
    const Finding first = expect_first(run_case(case_command(jdk, "cachedChannelBuffers")),
                                       FindingKind::growth, "Other", 96, 97);
    CHECK(first.thread_pool == "writer");
    CHECK_THAT(first.advice.front(), contains("jdk.nio.maxCachedBufferSize"));
  }
}

TEST_CASE("explain: a pool's chunks from Unsafe") {
  for (const Jdk& jdk : jdks({25})) {
    const Finding first =
        expect_first(run_case(case_command(jdk, "pooledChunks")), FindingKind::growth, "Other", 144, 145);
    CHECK(first.thread_pool == "event-loop");
    CHECK_THAT(joined(first.evidence), contains("9 blocks of about 16.0MB"));
    CHECK_THAT(first.advice.front(), contains("inside a pool's chunks"));
  }
}

TEST_CASE("explain: one lost free amid balanced ones") {
  for (const Jdk& jdk : jdks({8})) {
    const Finding first =
        expect_first(run_case(case_command(jdk, "lostFree")), FindingKind::growth, "Internal", 12, 13);
    CHECK_THAT(joined(first.java_stack), contains("Cases.loseContext("));
    CHECK_THAT(joined(first.evidence), contains("200000 blocks of about 64B"));
  }
}

TEST_CASE("explain: a JNI library unpacked under a random name") {
  for (const Jdk& jdk : jdks({21})) {
    const Dumps dumps =
        run_case(case_command(jdk, "unpackedLibrary", {"-Dlibrary=" + native_host("libblock_cache.so")}));
    const Finding first = expect_first(dumps, FindingKind::growth, "Lib rocksdbjni", 30, 31);
    CHECK_THAT(first.site, contains("Java_Cases_cacheBlock"));
    CHECK_THAT(joined(first.java_stack), contains("Cases.unpackedLibrary("));
  }
}

TEST_CASE("explain: native contexts that a finalizer frees") {
  for (const Jdk& jdk : jdks({21})) {
    const Dumps dumps = run_case(case_command(jdk, "finalizedContexts"), is_drained("Other"));
    CHECK_THAT(joined(expect_first(dumps, FindingKind::awaiting_gc, "Other", 99, 101).java_stack),
               contains("Cases$Context.<init>("));
  }
}

TEST_CASE("explain: freed blocks that glibc keeps") {
  for (const Jdk& jdk : jdks({17})) {
    const Dumps dumps = run_case(case_command(jdk, "fragmentedArena"));
    const Finding first = expect_first(dumps, FindingKind::allocator_retention, "Other", 115, 135);
    CHECK_THAT(joined(first.advice), contains("MALLOC_ARENA_MAX"));
    CHECK(findings_in(dumps).size() == 1);
  }
}

TEST_CASE("explain: a spike that is over before the dump") {
  for (const Jdk& jdk : jdks({11})) {
    const Dumps dumps = run_case(case_command(jdk, "spike"));
    CHECK_THAT(expect_first({&dumps.back(), 1}, FindingKind::past_peak, "Other", 150, 151).site,
               contains("Unsafe_AllocateMemory"));
  }
}

TEST_CASE("explain: a runaway C2 compilation", "[full]") {
  for (const Jdk& jdk : jdks({21})) {
    const Dumps dumps = run_case(
        case_command(jdk, "hugeCompilation",
                     {"-XX:CompileCommand=compileonly,Huge::*", "-XX:-DontCompileHugeMethods", "-Xbatch"}));
    CHECK_THAT(expect_first(dumps, FindingKind::past_peak, "Compiler", 64, 1024).java_method,
               contains("Huge::applyAsInt"));
  }
}

TEST_CASE("explain: HTTP clients whose threads never end") {
  for (const Jdk& jdk : jdks({11})) {
    const Finding first =
        expect_first(run_case(case_command(jdk, "httpClients")), FindingKind::growth, "Thread", 2, 400);
    CHECK_THAT(first.thread_pool, contains("HttpClient"));
    CHECK_THAT(first.java_method, contains("Cases.httpClients("));
  }
}

TEST_CASE("explain: class loaders that stay reachable") {
  for (const Jdk& jdk : jdks({25})) {
    const Finding first =
        expect_first(run_case(case_command(jdk, "keptLoaders")), FindingKind::growth, "Metaspace", 16, 64);
    CHECK_THAT(joined(first.evidence), contains("more class loaders"));
    CHECK_THAT(joined(first.java_stack), contains("Cases.keptLoaders("));
  }
}

TEST_CASE("explain: a mapping that outlives its file") {
  for (const Jdk& jdk : jdks({25})) {
    const Dumps dumps = run_case(case_command(jdk, "deletedMappings"));
    const Finding first = expect_first(dumps, FindingKind::growth, "Mapped Files", 64, 65);
    CHECK_THAT(joined(first.evidence), contains("64.0MB of it in deleted"));
    CHECK_THAT(first.java_method, contains("Cases.deletedMappings("));
  }
}

TEST_CASE("explain names the method after a SIGKILL") {
  for (const Jdk& jdk : jdks({21})) {
    Command command = case_command(jdk, "leakUntilKilled");
    command.environment["MEMSTAT_INTERVAL"] = "300ms";
    Host host(command);
    host.await_line("step");
    host.send();
    for (int number = 1; category(host.await_dump(number), "Zlib").malloc.bytes < 20 * kMB; ++number) {
    }
    host.signal(SIGKILL);
    CHECK(host.finish().status == 128 + SIGKILL);

    const std::vector<std::string> files = json_files_in(host.directory());
    for (Arguments arguments : {files, Arguments{files.back()}}) {
      arguments.insert(arguments.begin(), "explain");
      const Outcome outcome = run_memstat(arguments);
      CHECK(outcome.status == 0);
      CHECK_THAT(outcome.out, contains(". Zlib: growth") && contains("at Cases.leakUntilKilled(Cases.java:"));
    }
  }
}

TEST_CASE("explain does not take ZGC's heap for shared memory") {
  for (const Jdk& jdk : jdks({21})) {
    Host host({.arguments = jdk.java({"-XX:+UseZGC", "-Xms256m"}, {"Leak"})});
    const std::optional<Cgroup> cgroup = host.dump_at("before").cgroup;
    if (!cgroup) return skip("there is no memory cgroup to read");
    CHECK(cgroup->process_bytes > 200 * kMB);
  }
}

TEST_CASE("explain finds nothing in javac") {
  for (const Jdk& jdk : jdks({8})) {
    Arguments javac = {"Javac", "-d", ".", "-XDignore.symbol.file"};
    for (const fs::directory_entry& source : fs::directory_iterator(source_dir() / "tests/jvm/programs")) {
      javac.push_back(source.path());
    }
    expect_healthy({.arguments = jdk.java({}, javac)});
  }
}

TEST_CASE("explain finds nothing in a gzip HTTP service") {
  for (const Jdk& jdk : jdks({21})) {
    expect_healthy({.arguments = jdk.java({"-XX:+UseG1GC"}, {"Service"})});
  }
}

TEST_CASE("explain finds nothing in a buffer pool and a growing heap") {
  for (const Jdk& jdk : jdks({17})) {
    const Dumps dumps =
        run_case({.arguments = jdk.java({"-XX:+UseG1GC", "-Xms16m"}, {"Cases", "pooledWorker"})});
    CHECK(category(dumps.back(), "Java Heap").committed_bytes >
          category(dumps[1], "Java Heap").committed_bytes + 32 * kMB);
    // The first dump is from before the pool.
    expect_nothing(std::span(dumps).subspan(1));
  }
}

}  // namespace memstat::test
