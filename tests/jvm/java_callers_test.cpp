// MEMSTAT_JAVA_STACKS, against the frames that the JVM itself gives.
#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

Command callers(const Jdk& jdk, const std::string& mode, const Arguments& flags = {}) {
  return {.arguments = jdk.java(flags, {"Callers", mode}),
          .environment = {{"MEMSTAT_JAVA_STACKS", "1"}, {"MEMSTAT_PRINT", "0"}}};
}

std::string direct_category(const Jdk& jdk) {
  return jdk.version == 8 ? "Internal" : "Other";
}

// The sum over the callers in a category that have a frame which starts with the text.
Blocks through(const Snapshot& dump, const std::string& category, const std::string& frame) {
  Blocks sum;
  for (const JavaCaller& caller : dump.java_callers) {
    if (caller.category != category || std::ranges::none_of(caller.frames, [&](const std::string& each) {
          return each.starts_with(frame);
        })) {
      continue;
    }
    sum.bytes += caller.bytes;
    sum.count += caller.count;
  }
  return sum;
}

std::string note_on_stacks(const Snapshot& dump) {
  const auto note = std::ranges::find(dump.notes, "java stacks", &Note::feature);
  return note == dump.notes.end() ? "" : note->reason;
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
    // A thread in native code cannot be walked during a collection.
    CHECK(through(dump, direct_category(jdk), "Callers.inlined(Callers.java:").count > 19'990);
    CHECK(note_on_stacks(dump).empty());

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
    CHECK(through(dump, "Other", "Callers.onVirtualThread(").count > 9'900);
    CHECK(host.finish().status == 0);
  }
}

TEST_CASE("sampled Java callers are said to be, and totals stay exact") {
  for (const Jdk& jdk : jdks({17})) {
    Host host(callers(jdk, "fast"));
    const Snapshot dump = host.dump_at("done");
    CHECK(site_in(dump, "Unsafe_AllocateMemory").malloc.value_or(Blocks()).count == 500'000);
    const Count named = through(dump, "Other", "Callers.fast(").count;
    CHECK(named >= 50'000);
    // Only a machine that needs 45 s for the loop names them all.
    CHECK(note_on_stacks(dump).starts_with("sampled") == (named < 500'000));
  }
}

TEST_CASE("countless Java stacks take bounded memory") {
  for (const Jdk& jdk : jdks({11})) {
    Host host(callers(jdk, "many"));
    const Snapshot dump = host.dump_at("done");
    CHECK(site_in(dump, "Unsafe_AllocateMemory").malloc.value_or(Blocks()).count == 78'125);
    CHECK(dump.java_callers.size() == 1000);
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

TEST_CASE("Java callers are off by default, and need a JVM") {
  for (const Jdk& jdk : jdks({21})) {
    Host host({.arguments = jdk.java({}, {"Leak"})});
    host.dump_at("before");
    const Snapshot dump = host.dump_at("after");
    CHECK(dump.java_callers.empty());
    CHECK(note_on_stacks(dump).empty());
  }
  Host host({.arguments = {"true"}, .environment = {{"MEMSTAT_JAVA_STACKS", "1"}, {"MEMSTAT_AT_EXIT", "1"}}});
  CHECK(host.finish().status == 0);
  CHECK_THAT(note_on_stacks(host.await_dump(1)), contains("until a JVM"));
}

}  // namespace memstat::test
