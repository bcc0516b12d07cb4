// Flags, Metaspace, class loaders and deleted files, against what the JVM itself says.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <sstream>

#include "analyzer/read/load.hpp"
#include "report/units.hpp"
#include "shim/hotspot/classes/name_pattern.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

Command program(const Jdk& jdk, Arguments flags, const Arguments& class_and_arguments) {
  flags.insert(flags.end(), {"-cp", build_dir() / "tests/limit"});
  return {.arguments = jdk.java(flags, class_and_arguments)};
}

Snapshot paused(Host& host) {
  host.await_line("before");
  return host.dump();
}

std::string ask(const Jdk& jdk, const std::string& tool, Arguments arguments) {
  arguments.insert(arguments.begin(), {jdk.tool(tool), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"});
  return run({.arguments = arguments}).out;
}

std::vector<std::string> words_of(const std::string& line) {
  std::istringstream stream(line);
  return {std::istream_iterator<std::string>(stream), {}};
}

// Loaders and classes, by the loaders' type.
using LoaderTable = std::map<std::string, std::pair<Count, Count>>;

// A row is "LOADER PARENT DATA CLASSES CHUNKS BLOCKS TYPE", and "CLASSES CHUNKS BLOCKS + ..." may follow it.
LoaderTable ask_for_loaders(const Jdk& jdk, const Host& host) {
  LoaderTable table;
  std::istringstream lines(ask(jdk, "jcmd", {std::to_string(host.pid()), "VM.classloader_stats"}));
  std::string type;
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> words = words_of(line);
    if (words.size() >= 7 && line.starts_with("0x")) {
      type = words[6] == "<boot" ? kBootLoader : words[6];
      ++table[type].first;
      table[type].second += std::stoll(words[3]);
    } else if (words.size() > 3 && words[3] == "+") {
      table[type].second += std::stoll(words[0]);
    }
  }
  return table;
}

LoaderTable table_of(const Snapshot& snapshot) {
  LoaderTable table;
  for (const LoaderGroup& group : snapshot.class_loaders) {
    table[group.type] = {group.loaders, group.classes + group.hidden_classes};
  }
  return table;
}

// JDK 8's NMT has no such lines. Its jstat counts the class space as a part of Metaspace.
void compare_with_jstat(const Jdk& jdk, const Host& host, const Category& ours) {
  const std::vector<std::string> words = words_of(ask(jdk, "jstat", {"-gc", std::to_string(host.pid())}));
  const auto column = [&](const char* name) {
    return std::stoll(words.at(std::ranges::find(words, name) - words.begin() + words.size() / 2)) * kKB;
  };
  const MetaspaceUsage metadata = ours.metadata.value();
  const MetaspaceUsage class_space = ours.class_space.value();
  CHECK(std::abs(class_space.used_bytes - column("CCSU")) < 16 * kKB);
  CHECK(std::abs(metadata.used_bytes + class_space.used_bytes - column("MU")) < 64 * kKB);
  CHECK(metadata.committed_bytes + class_space.committed_bytes == column("MC"));
}

void compare_with_nmt(const Jdk& jdk, const Host& host, const Category& ours) {
  const fs::path path = host.directory() / "nmt.txt";
  write_file(path, ask(jdk, "jcmd", {std::to_string(host.pid()), "VM.native_memory", "summary", "scale=1"}));
  const Category nmt = category(load_snapshot(path), "Class");
  for (const auto space : {&Category::metadata, &Category::class_space}) {
    const MetaspaceUsage mine = (ours.*space).value();
    const MetaspaceUsage theirs = (nmt.*space).value();
    CHECK(mine.reserved_bytes == theirs.reserved_bytes);
    CHECK(mine.committed_bytes == theirs.committed_bytes);
    CHECK(mine.used_bytes == theirs.used_bytes);
    CHECK(mine.waste_bytes == theirs.waste_bytes + theirs.free_bytes.value_or(0));
  }
}

void check_classes(const Jdk& jdk, Arguments flags, bool sees_idle_loaders = true) {
  CAPTURE(jdk.version, flags);
  // A compiler would go on adding to Metaspace.
  flags.insert(flags.end(), {"-Xint", "-XX:NativeMemoryTracking=summary"});
  Host host(program(jdk, flags, {"Classes"}));
  host.await_line("defined");
  LoaderTable expected = ask_for_loaders(jdk, host);
  const Snapshot dump = host.dump();
  CAPTURE(describe(dump));
  CHECK(expected["Classes$Definer"] == std::pair<Count, Count>{211, 211});
  CHECK(expected["Classes$Idle"].first == 211);
  LoaderTable ours = table_of(dump);
  if (!sees_idle_loaders) ours.try_emplace("Classes$Idle", 211, 0);
  CHECK(ours == expected);

  REQUIRE(dump.class_groups.size() > 2);
  CHECK(dump.class_groups[0].name == "Classes$$Lambda");
  CHECK(dump.class_groups[0].hidden);
  CHECK(dump.class_groups[0].classes == 3001);
  CHECK(dump.class_groups[1] == ClassGroup{"Classes$Script#", "Classes$Definer", false, 211});
  (jdk.version == 8 ? compare_with_jstat : compare_with_nmt)(jdk, host, category(dump, "Class"));
  finish_cleanly(host);
}

}  // namespace

TEST_CASE("classes: generated names share a pattern") {
  using hotspot::classes::name_pattern;
  CHECK(name_pattern("Script12") == "Script#");
  CHECK(name_pattern("jdk/proxy2/$Proxy31") == "jdk.proxy2.$Proxy#");
  CHECK(name_pattern("a/B$$Lambda$7+0x00007f1c") == "a.B$$Lambda");
  CHECK(name_pattern("java/lang/invoke/LambdaForm$MH+0x00007f1c") == "java.lang.invoke.LambdaForm$MH");
  CHECK(name_pattern("a/B$$EnhancerByCGLIB$$9fe03b1c") == "a.B$$EnhancerByCGLIB$$#");
  CHECK(name_pattern("Rule_5e1a-77_run_closure3") == "Rule_#-#_run_closure#");
  CHECK(name_pattern("org/log4j/Log4jLogger$face") == "org.log4j.Log4jLogger$face");
  CHECK(name_pattern("").empty());
}

TEST_CASE("classes: loaders and Metaspace are as jcmd says") {
  for (const Jdk& jdk : jdks({21})) {
    check_classes(jdk, {"-Xmx64m"});
  }
}

TEST_CASE("classes: the same on each JDK, and with other layouts of objects", "[full]") {
  for (const Jdk& jdk : jdks({8, 11, 17, 25})) {
    check_classes(jdk, {"-Xmx64m"});
  }
  for (const Jdk& jdk : jdks({17})) {
    check_classes(jdk, {"-Xmx64m", "-XX:-UseCompressedOops"});
  }
  for (const Jdk& jdk : jdks({25})) {
    check_classes(jdk, {"-Xmx5g", "-XX:+UseCompactObjectHeaders"});
    check_classes(jdk, {"-Xmx64m", "-XX:+UseZGC"}, false);
  }
}

TEST_CASE("classes: dumps amid unloading do no harm, and invent no loader", "[full]") {
  for (const Jdk& jdk : jdks({8, 21})) {
    CAPTURE(jdk.version);
    Host host(program(jdk, {"-Xmx64m"}, {"Classes", "churn"}));
    host.await_line("churning");
    for (int counted = 0, dumps = 0; counted < 10; ++dumps) {
      REQUIRE(dumps < 100);
      const Snapshot dump = host.dump();
      counted += dump.class_loaders.empty() ? 0 : 1;
      for (const LoaderGroup& group : dump.class_loaders) {
        CAPTURE(group.type);
        CHECK((group.type.starts_with("Classes$") ? group.loaders < 1000 : group.loaders < 10));
      }
    }
    finish_cleanly(host);
  }
}

TEST_CASE("sizing: the flags are those that the JVM was given") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host given(
        program(jdk,
                {"-Xms16m", "-Xmx98m", "-Xss768k", "-XX:MaxDirectMemorySize=7m", "-XX:MaxMetaspaceSize=48m",
                 "-XX:ReservedCodeCacheSize=40m", "-XX:+AlwaysPreTouch", "-XX:+UseSerialGC"},
                {"Files", "."}));
    JvmSizing sizing = paused(given).jvm_sizing.value();
    CHECK(sizing.heap_used_bytes < 16 * kMB);
    sizing.heap_used_bytes.reset();
    CHECK(sizing ==
          JvmSizing{98 * kMB, true, 16 * kMB, {}, 7 * kMB, 48 * kMB, 40 * kMB, 768 * kKB, true, true});

    Host chosen(program(jdk, {"-XX:MaxRAM=1g", "-XX:-UseContainerSupport"}, {"Files", "."}));
    sizing = paused(chosen).jvm_sizing.value();
    CHECK(sizing.max_heap_bytes == 256 * kMB);
    CHECK(sizing.max_heap_was_given == false);
    CHECK(sizing.max_direct_bytes == 256 * kMB);
    CHECK(sizing.container_support == false);
    CHECK_FALSE(sizing.max_metaspace_bytes);
  }
}

TEST_CASE("files: deleted ones that are still open count once, and ZGC's heap is none of them") {
  for (const Jdk& jdk : jdks({21})) {
    Host host(program(jdk, {"-Xmx64m", "-XX:+UseZGC"}, {"Files", "/dev/shm"}));
    CHECK(host.dump_at("before").deleted_files.empty());
    const Snapshot dump = host.dump_at("after");
    REQUIRE(dump.deleted_files.size() == 1);
    const FileGroup& files = dump.deleted_files[0];
    CHECK(files == FileGroup{"/dev/shm", files.example, 67, 67 * kMB, true});
    CHECK(files.example.starts_with("retired"));
    CHECK(files.example.ends_with(".log"));
    const auto mount = std::ranges::find(dump.tmpfs_mounts, "/dev/shm", &TmpfsMount::path);
    REQUIRE(mount != dump.tmpfs_mounts.end());
    CHECK(mount->used_bytes >= 67 * kMB);
    CHECK_THAT(describe(dump), contains("68608KB  67 in /dev/shm, such as retired"));
    const Outcome explained =
        run_memstat({"explain", host.dump_path(1, ".json"), host.dump_path(2, ".json")});
    CHECK_THAT(explained.out, contains("1. Shared Memory: outside-process, 67.0MB") &&
                                  contains("holds 67 deleted files open"));
  }
}

}  // namespace memstat::test
