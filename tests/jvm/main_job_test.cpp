// Preload, two signals and a diff, on real JVMs.
#include "analyzer/read/json_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {

TEST_CASE("a leak of Deflaters and direct buffers fails the gate") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host({.arguments = jdk.java({"-XX:+UseG1GC", "-Xmx128m"}, {"Leak"})});
    const Snapshot before = host.dump_at("before");
    const Snapshot after = host.dump_at("after");
    const Outcome outcome = host.finish();
    CHECK(outcome.status == 0);
    CHECK(outcome.out == "before\nafter\n");
    CHECK_THAT(outcome.err, contains("-                      Zlib (reserved="));

    const auto growth_mb = [&](const char* name) {
      return static_cast<double>(category(after, name).committed_bytes -
                                 category(before, name).committed_bytes) /
             (1 << 20);
    };
    // Each has 256 KB of buffers and 6 KB of state.
    CHECK(growth_mb("Zlib") > 25);
    CHECK(growth_mb("Zlib") < 26);
    const double direct_mb = growth_mb(jdk.version == 8 ? "Internal" : "Other");
    CHECK(direct_mb >= 16);
    CHECK(direct_mb < 16.1);

    const auto gate = [&](const char* limit) {
      return run_memstat({"diff", host.dump_path(1), host.dump_path(2), "--max-growth", limit}).status;
    };
    CHECK(gate("Zlib=10MB") == 1);
    CHECK(gate("Zlib=30MB") == 0);
  }
}

TEST_CASE("dump and top reach a JVM, whose dump exports whole") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host({.arguments = jdk.java({"-Xmx128m"}, {"Leak"})});
    host.await_line("before");
    host.send();
    host.await_line("after");
    const std::string pid = std::to_string(host.pid());
    const std::string json = run_memstat({"dump", pid, "--no-save", "--format", "json"}).out;
    CHECK(category(read_json(json), "Zlib").committed_bytes > 25 << 20);
    CHECK_THAT(run_memstat({"top", pid, "--count", "1"}).out,
               contains("\nZlib  ") && contains(", resident "));

    CHECK(folded_total(run_memstat({"export", "--format", "folded", "-"}, json).out) ==
          read_json(json).total.committed_bytes);

    const Outcome outcome = host.finish();
    CHECK(outcome.status == 0);
    CHECK(outcome.err.empty());
    CHECK(fs::is_empty(host.directory()));
  }
}

TEST_CASE("100 signals during a JFR recording leave the JVM sampling", "[full]") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host({.arguments = jdk.java(
                   {"-XX:StartFlightRecording=settings=profile,filename=run.jfr", "-Xcheck:jni"}, {"Spin"}),
               .environment = {{"MEMSTAT_PRINT", "0"}}});
    host.await_line("spinning");
    for (int signals = 0; signals < 100; ++signals) {
      host.dump();
    }
    const Outcome outcome = host.finish();
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out + outcome.err, !contains("handler"));
    // HotSpot's own use of the signal must not be taken for a request.
    CHECK_FALSE(fs::exists(host.dump_path(101)));

    const std::string samples = run({.arguments = {jdk.tool("jfr"), "print", "--events",
                                                   "jdk.ExecutionSample", host.directory() / "run.jfr"}})
                                    .out;
    CHECK(samples.find("Spin.duringSignals") != std::string::npos);
    CHECK(samples.find("Spin.afterSignals") != std::string::npos);
  }
}

}  // namespace memstat::test
