// What is tracked after `memstat attach`.
#include "tests/attach/support.hpp"

namespace memstat::test {
namespace {

Blocks later_blocks(const Snapshot& dump) {
  Blocks sum;
  for (const JavaCaller& caller : dump.java_callers) {
    const auto is_later = [](const std::string& frame) {
      return frame.starts_with("Troubles.allocateLater(");
    };
    if (caller.frames.front().find("llocateMemory") == std::string::npos ||
        std::ranges::none_of(caller.frames, is_later))
      continue;
    sum = {sum.bytes + caller.bytes, sum.count + caller.count};
  }
  return sum;
}

}  // namespace

TEST_CASE("after attach new blocks are exact, and earlier ones leave as they are freed") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Process jvm(troubles(jdk, {"zlib", "retention"}));
    jvm.await_line("ready");
    const Outcome attached = enter("attach", jvm.pid());
    INFO(attached.err);
    REQUIRE(attached.status == 0);
    const Snapshot before = dump_of(jvm.pid());
    CHECK(has_note(before, "peaks count from then"));
    CHECK(category(before, "Zlib").malloc.bytes > 50 * kMB);

    jvm.send();
    jvm.await_line("allocated");
    const Snapshot allocated = dump_of(jvm.pid());
    INFO(describe(allocated));
    // Unsafe rounds up to a whole word.
    CHECK(later_blocks(allocated) == Blocks{Bytes{1000} * 10'008, 1000});
    CHECK(pool(allocated, "later").threads == 5);

    jvm.send();
    jvm.await_line("freed");
    const Snapshot freed = dump_of(jvm.pid());
    CHECK(later_blocks(freed).count == 0);
    CHECK(category(freed, "Zlib").malloc.bytes < kMB);
    CHECK(category(before, "Unknown").malloc.count - category(freed, "Unknown").malloc.count >= 400);
    CHECK_FALSE(freed.incomplete);
    CHECK(finish_cleanly(jvm).err.find("memstat:") == std::string::npos);
  }
}

TEST_CASE("after attach the signal, timed dumps and top work, with the flags of run") {
  for (const Jdk& jdk : jdks({8, 25})) {
    CAPTURE(jdk.version);
    Process jvm(troubles(jdk, {"direct"}));
    jvm.await_line("ready");
    const std::string pid = std::to_string(jvm.pid());
    CHECK(enter("attach", jvm.pid(), {"--interval", "soon"}).status == 2);
    REQUIRE(
        enter("attach", jvm.pid(), {"--interval", "200ms", "--keep", "1000", "--output", "late.%n"}).status ==
        0);
    int number = 0;
    const auto await_trigger = [&](Trigger trigger) {
      for (bool is_found = false; !is_found;) {
        const fs::path prefix = jvm.directory() / ("late." + std::to_string(++number));
        jvm.await("a dump", [&] { return fs::exists(prefix.string() + ".txt"); });
        is_found = read_json(read_file(prefix.string() + ".json")).process.value_or(ProcessInfo()).trigger ==
                   trigger;
        REQUIRE(number < 300);
      }
    };
    await_trigger(Trigger::interval);
    jvm.signal(SIGUSR2);
    await_trigger(Trigger::signal);
    CHECK(run_memstat({"top", pid, "-n", "1"}).out.find(direct_category(jdk)) != std::string::npos);
    CHECK(inspect(jvm.pid()).finding("held_by", "Troubles.cache")["owner"] == direct_category(jdk));

    const Outcome again = run_memstat({"attach", pid});
    CHECK(again.status == 0);
    CHECK(again.out.find("tracked already") != std::string::npos);
    finish_cleanly(jvm);
  }
}

TEST_CASE("a second copy of the library leaves the tracking to the first") {
  for (const Jdk& jdk : jdks({17})) {
    Process jvm(troubles(jdk, {}));
    jvm.await_line("ready");
    REQUIRE(enter("attach", jvm.pid()).status == 0);
    // As a command does that began before the first had loaded its copy.
    const TempDir folder;
    fs::copy(shim_path(), folder.path());
    write_file(folder / "request", std::string("attach") + '\0');
    run({.arguments = {jdk.tool("jcmd"), std::to_string(jvm.pid()), "JVMTI.agent_load",
                       folder / "libmemstat.so", folder / "request"}});
    CHECK(read_file(folder / "request") == "tracked already");
    jvm.send();
    jvm.await_line("allocated");
    CHECK(later_blocks(dump_of(jvm.pid())).count == 1000);
    finish_cleanly(jvm);
  }
}

TEST_CASE("attach waits for a JVM that is starting, and knows one that is preloaded") {
  for (const Jdk& jdk : jdks({11, 21})) {
    CAPTURE(jdk.version);
    Process starting(troubles(jdk, {"zlib"}));
    starting.await(
        "java", [&] { return read_file("/proc/" + std::to_string(starting.pid()) + "/comm") == "java\n"; });
    const Outcome attached = enter("attach", starting.pid());
    INFO(attached.err);
    REQUIRE(attached.status == 0);
    starting.await_line("ready");
    CHECK(category(dump_of(starting.pid()), "Zlib").malloc.bytes > 48 * kMB);
    finish_cleanly(starting);

    Command command = troubles(jdk, {"zlib"});
    command.environment["MEMSTAT_SIGNAL"] = "none";
    Host deaf(command);
    deaf.await_line("ready");
    CHECK(enter("attach", deaf.pid()).out.find("tracked already") != std::string::npos);
    CHECK(inspect(deaf.pid()).finding("held_by", "Troubles.compressors")["app_method"] != nullptr);
    finish_cleanly(deaf);
  }
}

}  // namespace memstat::test
