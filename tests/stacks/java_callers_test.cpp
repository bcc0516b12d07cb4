// MEMSTAT_JAVA_STACKS, against the frames that the JVM itself gives.
#include "tests/stacks/support.hpp"
#include "tests/support/stripped_jvm.hpp"

namespace memstat::test {
namespace {

Command callers(const Jdk& jdk, const std::string& mode, const Arguments& flags = {}) {
  return {.arguments = jdk.java(flags, {"Callers", mode}), .environment = {{"MEMSTAT_PRINT", "0"}}};
}

}  // namespace

TEST_CASE("Java callers have the JVM's own method, file and line") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    // With -Xbatch the loop is sure to end in compiled code, with its callee inlined.
    Host host(callers(jdk, "kinds", {"-Xcheck:jni", "-Xbatch"}));
    const std::string first_line = host.await_line("frame ");
    const std::string buffer = host.await_line("frame ");
    const std::string mapping = host.await_line("frame ");
    const Snapshot dump = host.dump_at("done");
    INFO(describe(dump));
    CHECK(through(dump, "Zlib", first_line).bytes == category(dump, "Zlib").malloc.bytes);
    CHECK(through(dump, "Zlib", first_line).bytes > 256 << 10);
    CHECK(through(dump, direct_category(jdk), buffer).count == 1);
    // JDK 17 and later round up to whole words.
    CHECK(through(dump, direct_category(jdk), buffer).bytes / 100 == 30'000);
    CHECK(through(dump, "Mapped Files", mapping).bytes == 5 << 20);
    CHECK(through(dump, direct_category(jdk), "Callers.inlined(Callers.java:").count ==
          Approx(20'000).margin(1));
    CHECK(through(dump, "Symbol", "Callers.intern(").bytes > 50'000);
    CHECK(through(dump, "Thread", "Callers.startThread(").count > 0);

    const Outcome outcome = host.finish();
    CHECK(outcome.status == 0);
    // JDK 8's launcher earns a warning of its own, before main.
    const std::size_t from = jdk.version == 8 ? outcome.out.find("from CallStaticObjectMethod\n") + 1 : 0;
    CHECK_THAT(outcome.out.substr(from) + outcome.err, !contains("WARNING"));
  }
}

TEST_CASE("Java callers keep their names after their class is unloaded") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host(callers(jdk, "unload"));
    host.await_line("frame ");
    const std::string plugin = host.await_line("frame ");
    CHECK_THAT(plugin, contains("Callers$Plugin.run("));
    const Snapshot dump = host.dump_at("done");
    CHECK(through(dump, direct_category(jdk), plugin).count == 5);
    CHECK(std::ranges::count_if(dump.java_callers, [&](const JavaCaller& caller) {
            return std::ranges::count(caller.frames, plugin) != 0;
          }) == 1);
    CHECK(host.finish().status == 0);
  }
}

TEST_CASE("Java callers are named on virtual threads") {
  for (const Jdk& jdk : jdks({21, 25})) {
    CAPTURE(jdk.version);
    Host host(callers(jdk, "virtual", {"-XX:+UseZGC", "-Xmx256m"}));
    const Snapshot dump = host.dump_at("done");
    CHECK(through(dump, "Other", "Callers.onVirtualThread(").count == Approx(10'000).margin(10));
    CHECK(host.finish().status == 0);
  }
}

TEST_CASE("Java callers are named in a stripped JVM", "[full]") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    const StrippedJvm stripped(jdk);
    Host host(callers(stripped.jdk, "kinds"));
    const Snapshot dump = host.dump_at("done");
    CHECK(through(dump, "Zlib", "Callers.main(").bytes > 256 << 10);
    CHECK(through(dump, "JVM", "Callers.kinds(").bytes > 3'000'000);
    CHECK(through(dump, "JVM", "Callers.inlined(").count == Approx(20'000).epsilon(0.1));
    CHECK(host.finish().status == 0);
  }
}

TEST_CASE("Metaspace is traced to the code that defines classes", "[full]") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host(callers(jdk, "classes", {"-XX:TieredStopAtLevel=1"}));
    const Snapshot dump = host.dump_at("done");
    const std::string metaspace = jdk.version < 17 ? "Class" : "Metaspace";
    const Bytes loaders = through(dump, metaspace, "Callers.defineInNewLoader(").bytes;
    const Bytes lambdas = through(dump, metaspace, "Callers.makeLambda(").bytes;
    CHECK(loaders > 1 << 20);
    CHECK(lambdas > 1 << 20);
    CHECK(loaders + lambdas <= category(dump, metaspace).committed_bytes);
    CHECK(through(dump, "Java Heap", "").count == 0);
  }
}

TEST_CASE("under load, Java callers are estimated without bias, and totals stay exact") {
  for (const Jdk& jdk : jdks({17})) {
    Host host(callers(jdk, "fast"));
    const Snapshot dump = host.dump_at("done");
    CHECK(site_in(dump, "Unsafe_AllocateMemory").malloc.value_or(Blocks()).count == 550'000);
    // The standard error is about 3%.
    CHECK(through(dump, "Other", "Callers.small(").bytes == Approx(500'000 * 24).epsilon(0.2));
    CHECK(through(dump, "Other", "Callers.large(").bytes == Approx(50'000 * 400).epsilon(0.2));
    CHECK(through(dump, "Other", "Callers.fast(").count == Approx(550'000).margin(10));
    CHECK(through(dump, "Other", "Callers.freedAtOnce(").count == 0);
    // Only a machine that needs a minute for the loop names them all.
    CHECK(note_on_stacks(dump).starts_with("estimated"));
  }
}

TEST_CASE("countless Java stacks take bounded memory") {
  for (const Jdk& jdk : jdks({11})) {
    Host host(callers(jdk, "many"));
    const Snapshot dump = host.dump_at("done");
    CHECK(site_in(dump, "Unsafe_AllocateMemory").malloc.value_or(Blocks()).count == 78'125);
    // How many are sampled depends on the machine, down to about 200 on the slowest.
    CHECK(dump.java_callers.size() > 100);
    CHECK(dump.java_callers.size() <= 1000);
    CHECK(category(dump, "Memstat").committed_bytes < 24 << 20);
    CHECK_FALSE(dump.incomplete);
  }
}

TEST_CASE("a JVM ends cleanly while its Java callers are being recorded") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Command command = callers(jdk, "exit");
    command.environment["MEMSTAT_AT_EXIT"] = "1";
    Host host(command);
    CHECK(host.finish().status == 0);
    CHECK(through(host.await_dump(1), "Zlib", "Callers.main(").count > 0);
  }
}

TEST_CASE("Java callers can be turned off, and need a JVM") {
  for (const Jdk& jdk : jdks({21})) {
    Command command = callers(jdk, "kinds");
    command.environment["MEMSTAT_JAVA_STACKS"] = "off";
    Host host(command);
    const Snapshot dump = host.dump_at("done");
    CHECK(dump.java_callers.empty());
    CHECK(note_on_stacks(dump).empty());
  }
  Host host({.arguments = {"true"}, .environment = {{"MEMSTAT_AT_EXIT", "1"}}});
  CHECK(host.finish().status == 0);
  CHECK(note_on_stacks(host.await_dump(1)).empty());
}

}  // namespace memstat::test
