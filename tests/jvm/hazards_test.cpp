// What a JVM does that trips up preloaded libraries, and real Java programs under the shim.
#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

void launch_children(const Jdk& jdk, const Arguments& flags, int count) {
  CAPTURE(jdk.version, flags);
  Host host({.arguments = jdk.java(flags, {"Children", std::to_string(count)}),
             .environment = {{"MEMSTAT_AT_EXIT", "1"}}});
  const Snapshot snapshot = host.dump_at("launched");
  finish_cleanly(host);
  CHECK_FALSE(snapshot.incomplete);
  // Ten Deflaters of 262 KB.
  CHECK(category(snapshot, "Zlib").malloc.bytes / (256 << 10) == 10);
  CHECK(host.await_dump(2).process->trigger == Trigger::exit);
  CHECK(std::distance(fs::directory_iterator(host.directory()), {}) == 4);
}

}  // namespace

TEST_CASE("SIGUSR2 stays HotSpot's too when the kernel drops its sender") {
  for (const Jdk& jdk : jdks({17})) {
    Host host(after_shell(
        "ulimit -i 0",
        {.arguments = jdk.java({"-XX:StartFlightRecording=settings=profile,filename=run.jfr"}, {"Spin"}),
         .environment = {{"LD_PRELOAD", jdk.home / "lib/libjsig.so"}}}));
    host.await_line("spinning");
    for (int signals = 0; signals < 10; ++signals) {
      host.dump();
    }
    finish_cleanly(host);
    CHECK_FALSE(fs::exists(host.dump_path(11)));
    const Outcome samples = run({.arguments = {jdk.tool("jfr"), "print", "--events", "jdk.ExecutionSample",
                                               host.directory() / "run.jfr"}});
    CHECK(samples.out.find("Spin.afterSignals") != std::string::npos);
  }
}

TEST_CASE("a launcher that executes itself again gives one full report") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    // The launcher starts afresh when it finds another JVM on the library path.
    const TempDir other;
    const fs::path folder = other / (jdk.version == 8 ? "lib/amd64/server" : "lib/server");
    fs::create_directories(folder);
    write_file(folder / "libjvm.so", "");
    Host host({.arguments = {jdk.tool("java"), "-version"},
               .environment = {
                   {"LD_LIBRARY_PATH", folder}, {"_JAVA_LAUNCHER_DEBUG", "1"}, {"MEMSTAT_AT_EXIT", "1"}}});
    CHECK_THAT(finish_cleanly(host).out, contains("TRACER_MARKER:About to EXEC"));
    CHECK(category(host.await_dump(1), "Java Heap").committed_bytes > 0);
    CHECK(std::distance(fs::directory_iterator(host.directory()), {}) == 2);
  }
}

TEST_CASE("200 children inherit the preload, and print and write nothing") {
  for (const Jdk& jdk : jdks({21})) {
    launch_children(jdk, {}, 200);
  }
}

TEST_CASE("children start by fork, vfork and posix_spawn, and are reaped") {
  for (const Jdk& jdk : jdks({8, 17})) {
    for (const std::string mechanism : {"FORK", "VFORK", "POSIX_SPAWN"}) {
      if (jdk.version == 8 && mechanism == "POSIX_SPAWN") continue;
      launch_children(jdk, {"-Djdk.lang.Process.launchMechanism=" + mechanism}, 30);
    }
  }
}

TEST_CASE("a JVM starts with each allocator before and after the shim") {
  for (const Jdk& jdk : jdks({21})) {
    for (const std::string& allocator : allocators()) {
      for (const bool comes_first : {false, true}) {
        CAPTURE(allocator, comes_first);
        const std::string preload = comes_first ? allocator + ":" + shim_path().string() : allocator;
        Host host({.arguments = {jdk.tool("java"), "-version"},
                   .environment = {{"LD_PRELOAD", preload}, {"MEMSTAT_AT_EXIT", "1"}}});
        finish_cleanly(host);
        const Snapshot snapshot = host.await_dump(1);
        CHECK(snapshot.incomplete == (comes_first && !allocator.empty()));
        CHECK((category(snapshot, "Symbol").malloc.bytes == 0) == snapshot.incomplete);
        // tcmalloc has an mmap of its own too.
        if (!comes_first || allocator.find("tcmalloc") == std::string::npos) {
          CHECK(category(snapshot, "Java Heap").committed_bytes > 0);
        }
      }
    }
  }
}

TEST_CASE("javac writes the same classes under the shim") {
  for (const Jdk& jdk : jdks({21})) {
    const fs::path programs = source_dir() / "tests/jvm/programs";
    const Command javac{
        .arguments = {jdk.tool("javac"), "-d", ".", programs / "Children.java", programs / "Steps.java"}};
    Process untracked(javac);
    Host tracked(javac);
    CHECK(finish_cleanly(tracked).err == finish_cleanly(untracked).err);
    CHECK(run({.arguments = {"diff", "-r", tracked.directory(), untracked.directory()}}).status == 0);
    CHECK(fs::exists(tracked.directory() / "Children.class"));
  }
}

TEST_CASE("Tomcat answers every request during constant dumps", "[full]") {
  const fs::path catalina = "/usr/share/tomcat10/bin/catalina.sh";
  if (!fs::exists(catalina)) return skip_unless_ci("Tomcat is not installed");
  for (const Jdk& jdk : jdks({17})) {
    const TempDir base;
    fs::copy(source_dir() / "tests/fixtures/tomcat", base.path(), fs::copy_options::recursive);
    Host tomcat({.arguments = {catalina, "run"},
                 .environment = {{"CATALINA_BASE", base.path()},
                                 {"CATALINA_TMPDIR", base.path()},
                                 {"CATALINA_OPTS", "-Xmx128m -XX:TieredStopAtLevel=1"},
                                 {"JAVA_HOME", jdk.home},
                                 {"MEMSTAT_PRINT", "0"}}});
    tomcat.await("its start", [&] { return tomcat.err().find("Server startup") != std::string::npos; });
    const std::string connector = "http-nio-127.0.0.1-auto-1-";
    const int port = std::stoi(tomcat.err().substr(tomcat.err().rfind(connector) + connector.size()));

    Process load({.arguments = {"curl", "--silent", "--fail", "--compressed", "--noproxy", "*", "--parallel",
                                "--parallel-max", "8",
                                "http://127.0.0.1:" + std::to_string(port) + "/work.jsp?n=[1-2000]"}});
    Snapshot last;
    tomcat.await("the end of the load", [&] { return last = tomcat.dump(), !load.running(); });
    CHECK(std::ranges::count(finish_cleanly(load).out, 'k') == 2000);
    CHECK_FALSE(last.incomplete);
    CHECK(category(last, "Zlib").malloc.peak_bytes > 256 << 10);
    tomcat.signal(SIGTERM);
    CHECK(tomcat.finish().status == 128 + SIGTERM);
  }
}

}  // namespace memstat::test
