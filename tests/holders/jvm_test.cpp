// Holders in real JVMs.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "report/units.hpp"
#include "tests/holders/holders.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/stripped_jvm.hpp"

namespace memstat::test {
namespace {

using enum BlockState;

bool is_near(Bytes bytes, Bytes expected) {
  return std::abs(bytes - expected) <= expected / 50;
}

// No collection may come between the program's dropping its Deflaters and the dump.
Command holdings(const Jdk& jdk, Arguments flags = {}) {
  flags.insert(flags.end(), {"-Xms512m", "-Xmx512m", "-Xmn256m"});
  return java_command(jdk, flags, {"Holdings", built("libholdings.so")});
}

void check_held(const Snapshot& dump, const std::string& root, Bytes bytes, const std::string& path) {
  const Holder row = test::held(dump, root);
  CAPTURE(root, row.bytes, bytes);
  CHECK(is_near(row.bytes, bytes));
  CHECK_THAT(describe_path(row), contains(path));
}

void check_holdings(const Command& command, bool may_have_collected = false) {
  Host host(command);
  host.await_line("ready");
  const Snapshot dump = dump_holders(host);
  INFO(fmt::to_string(fmt::join(command.arguments, " ")) << describe(dump));
  CHECK(!dump.holder_search.value().partial);

  // zlib's documentation gives 256 KB and "a few kilobytes" for a stream.
  constexpr Bytes kDeflaterBytes = 262 * kKB;
  check_held(dump, "Holdings.exports", 40 * kDeflaterBytes,
             "Holdings.exports (static) > HashMap, 40 entries > GZIPOutputStream.def > Deflater");
  CHECK(test::held(dump, "Holdings.exports").path.at(1) == "java.util.HashMap.table");
  check_held(dump, "Holdings.scratch of thread worker-*", 4 * 1'000'003L, "(ThreadLocal) > DirectByteBuffer");
  check_held(dump, "Holdings.index", 3000 * 1001L, "Holdings.index (static) > Holdings$Native");
  check_held(dump, "Holdings.addresses", 1000 * 1003L, "long[]");
  check_held(dump, "Holdings.boxed", 1000 * 1005L, "LinkedList, 1,000 entries > Long");
  check_held(dump, "Holdings.recent", 1000 * 1007L,
             "(static) > Holdings$Recent, 1,000 entries > Holdings$Native");
  check_held(dump, "Holdings.tagged", 500'001, "Holdings.tagged (static)");
  check_held(dump, "Holdings.slice", 400'001, "DirectByteBuffer");
  check_held(dump, "Holdings.soft", 300'001, "SoftReference.referent");
  check_held(dump, "Holdings.mapped", 3 * kMB, "DirectByteBuffer");
  check_held(dump, "libholdings.so", 700'001, "libholdings.so");
  check_held(dump, "a JNI global reference", 600'001, "DirectByteBuffer");
  const Holder local = sum_of(dump, [](const Holder& row) {
    return describe_path(row) == "thread main > Holdings.main() > DirectByteBuffer";
  });
  const Holder cleanup = sum_of(dump, [](const Holder& row) { return row.holder == "Holdings$Cleanup"; });
  CHECK_THAT(held_by(cleanup), contains("the cleaner of a live Holdings$$Lambda"));
  CHECK(is_near(local.bytes, 200'001));
  CHECK(is_near(in_state(dump, lost).bytes, 2000 * 4001L));
  if (!may_have_collected) {
    CHECK(is_near(in_state(dump, awaiting_gc, "Zlib").bytes, 25 * kDeflaterBytes));
    CHECK(is_near(in_state(dump, awaiting_gc).bytes, 25 * (kDeflaterBytes + 100'003)));
    CHECK(sum_of(dump, [](const Holder& row) { return row.category == "Zlib"; }).bytes ==
          category(dump, "Zlib").malloc.bytes);
  }
  // With nothing from -Xcheck:jni in between.
  CHECK_THAT(finish_cleanly(host).out, contains("ready\n200001\n"));
}

// Those that the build of each JDK in scripts/install-jdks has, and the other layouts of objects.
std::vector<Arguments> variants_of(const Jdk& jdk) {
  std::vector<Arguments> variants = {{"-XX:+UseSerialGC", "-XX:-UseCompressedOops"},
                                     {"-XX:+UseParallelGC", "-XX:NativeMemoryTracking=summary"},
                                     {"-XX:+UseG1GC", "-XX:ObjectAlignmentInBytes=16"}};
  if (jdk.version <= 11) variants.push_back({"-XX:+UseConcMarkSweepGC"});
  if (jdk.version >= 11) variants.push_back({"-XX:+UnlockExperimentalVMOptions", "-XX:+UseZGC"});
  if (jdk.version >= 17) variants.push_back({"-XX:+UseShenandoahGC"});
  if (jdk.version == 17) variants.push_back({"-XX:-UseCompressedClassPointers"});
  if (jdk.version == 21) variants.push_back({"-XX:+UseZGC", "-XX:+ZGenerational"});
  if (jdk.version >= 25) {
    variants.push_back(
        {"-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational", "-XX:+UseCompactObjectHeaders"});
    variants.push_back({"-XX:+UseZGC", "-XX:+UseCompactObjectHeaders"});
  }
  return variants;
}

bool moves_objects_concurrently(const Arguments& flags) {
  return std::ranges::any_of(
      flags, [](const std::string& flag) { return flag.ends_with("ZGC") || flag.ends_with("ShenandoahGC"); });
}

void check_turmoil(const Jdk& jdk, Arguments flags, int dumps) {
  flags.insert(flags.end(), {"-Xmx96m", "-XX:+ExplicitGCInvokesConcurrent"});
  Host host(java_command(jdk, flags, {"Turmoil"}));
  host.await_line("ready");
  for (int round = 0; round < dumps; ++round) {
    const Snapshot dump = dump_holders(host);
    INFO(jdk.version << " " << fmt::to_string(fmt::join(flags, " ")) << describe(dump));
    REQUIRE(test::held(dump, "Turmoil.steady").bytes == 500 * 1000L);
    // Less than one of the program's blocks, or of a Deflater's large ones.
    REQUIRE(in_state(dump, lost).bytes < 20'000);
  }
  finish_cleanly(host);
}

}  // namespace

TEST_CASE("each way of holding, losing and dropping memory gets its state, bytes and path") {
  for (const Jdk& jdk : jdks()) {
    check_holdings(holdings(jdk, {"-Xcheck:jni"}));
  }
}

TEST_CASE("holders are found with every collector and layout of objects", "[full]") {
  for (const Jdk& jdk : jdks()) {
    for (const Arguments& flags : variants_of(jdk)) {
      // Those start a cycle when they see fit.
      check_holdings(holdings(jdk, flags), moves_objects_concurrently(flags));
    }
  }
}

TEST_CASE("holders are found with a stripped libjvm", "[full]") {
  for (const Jdk& jdk : jdks({8, 21})) {
    const StrippedJvm stripped(jdk);
    check_holdings(holdings(stripped.jdk));
  }
}

TEST_CASE("a heap that cannot be read gives a partial search, in which nothing is lost", "[full]") {
  for (const Jdk& jdk : jdks({21})) {
    const StrippedJvm stripped(jdk);
    Host host(holdings(stripped.jdk, {"-XX:+UseZGC"}));
    host.await_line("ready");
    const Snapshot dump = dump_holders(host);
    CHECK_THAT(describe(dump), contains("install its debug file"));
    CHECK(in_state(dump, lost).count == 0);
    CHECK(dump.holder_search.value().undecided_bytes > 2000 * 4001L);
    CHECK(test::held(dump, "libholdings.so").bytes == 700'001);
  }
}

TEST_CASE("nothing is called lost while threads allocate, free and unload classes") {
  for (const Jdk& jdk : jdks({21})) {
    check_turmoil(jdk, {"-XX:+UseG1GC"}, 5);
  }
}

TEST_CASE("a search can come at any point of a concurrent collector's work", "[full]") {
  for (const Jdk& jdk : jdks()) {
    for (const Arguments& flags : variants_of(jdk)) {
      if (moves_objects_concurrently(flags) || flags.front().ends_with("SweepGC"))
        check_turmoil(jdk, flags, 3);
    }
  }
}

TEST_CASE("searches leave nothing behind in the JVM") {
  for (const Jdk& jdk : jdks({21})) {
    Host host(holdings(jdk));
    host.await_line("ready");
    const Snapshot first = dump_holders(host);
    dump_holders(host);
    const Snapshot third = dump_holders(host);
    dump_holders(host);
    const Snapshot fifth = dump_holders(host);
    INFO(describe(fifth));
    CHECK(in_state(fifth, lost, "Lib c").count == 0);
    CHECK(category(fifth, "Lib c").malloc.count == category(third, "Lib c").malloc.count);
    CHECK(category(fifth, "Unknown").reserved_bytes == category(first, "Unknown").reserved_bytes);
    CHECK(category(fifth, "Memstat").committed_bytes < category(first, "Memstat").committed_bytes + kMB);
  }
}

TEST_CASE("the frames of parked virtual threads hold memory") {
  for (const Jdk& jdk : jdks({21, 25})) {
    Host host(java_command(jdk, {"-Xmx64m"}, {"Parked"}));
    host.await_line("ready");
    const Snapshot dump = dump_holders(host);
    INFO(describe(dump));
    CHECK(!dump.holder_search.value().partial);
    CHECK(in_state(dump, BlockState::held, "Other").bytes == category(dump, "Other").malloc.bytes);
    CHECK(is_near(
        sum_of(dump,
               [](const Holder& row) { return row.path.size() == 2 && row.path[1] == "Parked.serve()"; })
            .bytes,
        100 * 8000L));
  }
}

TEST_CASE("a search keeps its paths in a large heap, forces no collection and copies no contents") {
  for (const Jdk& jdk : jdks({21})) {
    Host host(java_command(jdk, {"-Xmx512m"}, {"Crowd", "100000"}));
    host.await_line("ready");
    const Snapshot dump = dump_holders(host);
    CHECK(dump.holder_search.value().java_objects > 900'000);
    check_held(dump, "Crowd.sessions", 100'000 * 104L,
               "HashMap, 100,000 entries > Crowd$Session.handle > Crowd$Handle");
    CHECK(is_near(in_state(dump, lost, "Other").count, 1000));
    CHECK_THAT(json_of(dump), !contains("secret-"));
    CHECK(fs::is_empty(host.directory()));
    CHECK_THAT(finish_cleanly(host).out, contains("collections 0"));
  }
}

TEST_CASE("past its budget a search is partial, and the JVM goes on") {
  for (const Jdk& jdk : jdks({21})) {
    Command command = java_command(jdk, {"-Xmx512m"}, {"Crowd", "100000"});
    command.environment["MEMSTAT_HOLDERS_BUDGET"] = "1ms";
    Host host(command);
    host.await_line("ready");
    const Snapshot dump = dump_holders(host);
    CHECK(dump.holder_search.value().partial);
    CHECK(dump.holder_search.value().undecided_bytes >= 1000 * 104L);
    CHECK(in_state(dump, lost).count == 0);
    CHECK_THAT(describe(dump), contains("MEMSTAT_HOLDERS_BUDGET"));
    finish_cleanly(host);
  }
}

TEST_CASE("a threshold dump is on disk while the JVM will not stop") {
  for (const Jdk& jdk : jdks({8})) {
    Command command = java_command(
        jdk,
        {"-XX:TieredStopAtLevel=4", "-XX:-TieredCompilation", "-Xbatch", "-Xmx512m",
         "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0", "-XX:-UseBiasedLocking"},
        {"Unstoppable"});
    command.environment = {
        {"MEMSTAT_THRESHOLD", "200MB"}, {"MEMSTAT_HOLDERS", "threshold"}, {"MEMSTAT_HOLDERS_BUDGET", "1h"}};
    Host host(command);
    const Snapshot dump = host.await_dump(1);
    CHECK(dump.process.value().trigger == Trigger::threshold);
    CHECK(!dump.holder_search);
  }
}

TEST_CASE("the setting chooses which dumps have holders") {
  for (const Jdk& jdk : jdks({17})) {
    for (const std::string mode : {"threshold", "all"}) {
      Command command = holdings(jdk);
      command.environment.insert({{"MEMSTAT_HOLDERS", mode}, {"MEMSTAT_AT_EXIT", "1"}});
      Host host(command);
      CHECK(test::held(host.dump_at("ready"), "Holdings.index").count == (mode == "all" ? 3000 : 0));
      finish_cleanly(host);
      const std::string at_exit = read_file(host.dump_path(2));
      CHECK((at_exit.find("once it has ended") != std::string::npos) == (mode == "all"));
    }
  }
}

TEST_CASE("explain names the state and the holder of each part") {
  for (const Jdk& jdk : jdks({21})) {
    Host host(holdings(jdk));
    host.await_line("ready");
    const std::string dump = json_of(dump_holders(host));
    const std::string text = run_memstat({"explain", "-"}, dump).out;
    CHECK_THAT(text, contains("10.2MB is held by Holdings.exports") && contains("HashMap, 40 entries") &&
                         contains("7.6MB is lost: nothing points to it") &&
                         contains("6.4MB awaits a collection"));
    std::map<std::string, nlohmann::json> holders;
    const auto explanation =
        nlohmann::json::parse(run_memstat({"explain", "-", "--format", "json"}, dump).out);
    for (const nlohmann::json& finding : explanation.at("findings")) {
      if (finding.at("state").is_string())
        holders[finding.at("owner").get<std::string>() + " " + finding.at("state").get<std::string>()] =
            finding.at("held_by");
    }
    CHECK(holders.at("Zlib held") == "Holdings.exports");
    CHECK(holders.at("Other lost").is_null());
  }
}

TEST_CASE("Netty's objects tell what its pool has handed out, and what holds the live buffers") {
  const std::string netty =
      ":/usr/share/java/netty-buffer.jar:/usr/share/java/netty-common.jar:/usr/share/java/jctools-core.jar";
  if (!fs::exists("/usr/share/java/netty-buffer.jar")) return skip_unless_ci("Netty is not installed");
  for (const Jdk& jdk : jdks({17})) {
    // The detector would wrap some buffers at random, which gives those a longer path.
    Host host(java_command(jdk, {"-Xmx512m", "-Dio.netty.leakDetection.level=disabled"}, {"Pooled"}, netty));
    host.await_line("ready");
    const Snapshot dump = dump_holders(host);
    INFO(describe(dump));
    const BufferPool& pool = dump.buffer_pools.at(0);
    CHECK(is_near(pool.pooled_bytes, category(dump, "Other").malloc.bytes));
    CHECK(pool.handed_out_bytes == 300 * (64 * kKB));
    CHECK(pool.live_buffers.at(0).bytes == 100 * (64 * kKB));
    CHECK(held_by(pool.live_buffers.at(0)) == "Pooled.pending");
  }
}

}  // namespace memstat::test
