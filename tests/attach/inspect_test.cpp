// What `memstat inspect` finds in a JVM that was started plainly.
#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

#include "tests/attach/support.hpp"

namespace memstat::test {
namespace {

constexpr Bytes kLostBytes = Bytes{12'000} * 4001;

void check_within_5_percent(Bytes found, Bytes tracked) {
  CAPTURE(found, tracked);
  CHECK(std::abs(found - tracked) * 20 < tracked);
}

Bytes lost_bytes(const Snapshot& dump) {
  Bytes bytes = 0;
  for (const Holder& row : dump.holders) {
    if (row.state == BlockState::lost) bytes += row.bytes;
  }
  return bytes;
}

Bytes held_bytes(const Snapshot& dump, const std::string& root) {
  Bytes bytes = 0;
  for (const Holder& row : dump.holders) {
    if (held_by(row) == root) bytes += row.bytes;
  }
  return bytes;
}

void check_kind(const std::string& kind, const Jdk& jdk, const Inspection& found, const Snapshot& tracked) {
  CAPTURE(kind);
  if (kind == "zlib") {
    CHECK(found.finding("held_by", "Troubles.compressors")["owner"] == "Zlib");
    check_within_5_percent(category(found.dump, "Zlib").malloc.bytes, category(tracked, "Zlib").malloc.bytes);
  } else if (kind == "direct") {
    const auto finding = found.finding("held_by", "Troubles.cache");
    CHECK(finding["owner"] == direct_category(jdk));
    CHECK(finding.dump().find("Direct memory") != std::string::npos);
    check_within_5_percent(category(found.dump, direct_category(jdk)).malloc.bytes,
                           held_bytes(tracked, "Troubles.cache"));
  } else if (kind == "unsafe") {
    CHECK(found.finding("state", "lost").dump().find("Unsafe") != std::string::npos);
    check_within_5_percent(lost_bytes(found.dump), kLostBytes);
    check_within_5_percent(lost_bytes(found.dump), lost_bytes(tracked));
  } else if (kind == "threads") {
    CHECK(found.finding("thread_pool", "poller")["owner"] == "Thread");
    CHECK(pool(found.dump, "poller").threads == 300);
    check_within_5_percent(pool(found.dump, "poller").stack_reserved_bytes,
                           pool(tracked, "poller").stack_reserved_bytes);
  } else {
    CHECK(!found.finding("kind", "allocator-retention").is_null());
    check_within_5_percent(resident_bytes(found.dump, RowKind::allocator),
                           resident_bytes(tracked, RowKind::allocator));
  }
}

void check_against_preload(const Jdk& jdk, const Arguments& kinds) {
  CAPTURE(jdk.version);
  Process plain(troubles(jdk, kinds));
  Command to_preload = troubles(jdk, kinds);
  // It keeps its own budget, whatever inspect asks for.
  to_preload.environment["MEMSTAT_HOLDERS_BUDGET"] = "100s";
  Host preloaded(to_preload);
  plain.await_line("ready");
  preloaded.await_line("ready");
  const Inspection found = inspect(plain.pid());
  const Snapshot tracked = inspect(preloaded.pid()).dump;
  INFO(found.explanation.dump(1) << describe(found.dump));
  CHECK(found.err.empty());
  for (const std::string& kind : kinds) {
    check_kind(kind, jdk, found, tracked);
  }
  if (std::ranges::count(kinds, "unsafe") == 0) CHECK(lost_bytes(found.dump) == 0);
  CHECK(found.explanation["findings"].size() == kinds.size());
  const Resident& resident = found.dump.resident;
  CHECK(std::accumulate(resident.rows.begin(), resident.rows.end(), resident.unexplained_bytes,
                        [](Bytes sum, const ResidentRow& row) { return sum + row.bytes; }) ==
        resident.rss_bytes);
  CHECK(resident.unexplained_bytes < resident.rss_bytes / 20);
  CHECK(category(found.dump, "Java Heap").reserved_bytes > 0);
  CHECK_FALSE(category(found.dump, "JVM").malloc.peak_bytes);
  finish_cleanly(plain);
}

// The words of libjvm's file that lead into our code, as a patched GOT has.
int pointers_to_memstat(pid_t pid) {
  const std::string proc = "/proc/" + std::to_string(pid);
  std::istringstream maps(read_file(proc + "/maps"));
  std::vector<AddressRange> data;
  AddressRange code;
  for (std::string line; std::getline(maps, line);) {
    const AddressRange range{std::stoull(line, nullptr, 16),
                             std::stoull(line.substr(line.find('-') + 1), nullptr, 16)};
    const bool is_code = line.find(" r-xp ") != std::string::npos;
    if (is_code && line.ends_with("/libmemstat.so")) code = range;
    if (!is_code && line.ends_with("/libjvm.so")) data.push_back(range);
  }
  REQUIRE(code.start != 0);
  std::ifstream memory(proc + "/mem", std::ios::binary);
  int count = 0;
  for (const AddressRange& range : data) {
    std::vector<std::uint64_t> words((range.end - range.start) / sizeof(std::uint64_t));
    memory.seekg(static_cast<std::streamoff>(range.start));
    REQUIRE(memory.read(reinterpret_cast<char*>(words.data()),
                        static_cast<std::streamsize>(range.end - range.start)));
    for (const std::uint64_t word : words) {
      count += word >= code.start && word < code.end ? 1 : 0;
    }
  }
  return count;
}

const Arguments kKinds = {"zlib", "direct", "unsafe", "threads", "retention"};

}  // namespace

TEST_CASE("inspect names five troubles in one JVM, with the bytes of a preloaded run") {
  for (const Jdk& jdk : jdks()) {
    check_against_preload(jdk, kKinds);
  }
}

TEST_CASE("inspect names each trouble by itself, and nothing else", "[full]") {
  for (const Jdk& jdk : jdks()) {
    for (const std::string& kind : kKinds) {
      check_against_preload(jdk, {kind});
    }
    check_against_preload(jdk, {});
  }
}

TEST_CASE("inspect finds the holder under each collector", "[full]") {
  for (const Jdk& jdk : jdks({17, 25})) {
    for (const char* collector :
         {"-XX:+UseSerialGC", "-XX:+UseParallelGC", "-XX:+UseZGC", "-XX:+UseShenandoahGC"}) {
      CAPTURE(jdk.version, collector);
      Process jvm(troubles(jdk, {"zlib"}, {"-Xmx256m", collector}));
      jvm.await_line("ready");
      const Inspection found = inspect(jvm.pid());
      INFO(describe(found.dump));
      CHECK(found.finding("held_by", "Troubles.compressors")["owner"] == "Zlib");
      CHECK(category(found.dump, "Java Heap").reserved_bytes >= 256 * kMB);
      CHECK(found.dump.resident.unexplained_bytes < found.dump.resident.rss_bytes / 10);
      finish_cleanly(jvm);
    }
  }
}

TEST_CASE("inspect leaves no hook, thread or file, and can be repeated") {
  for (const Jdk& jdk : jdks({17})) {
    Process jvm(troubles(jdk, {"zlib"}, {"-XX:+UseSerialGC", "-XX:+StartAttachListener"}));
    jvm.await_line("ready");
    const fs::path proc = "/proc/" + std::to_string(jvm.pid());
    const auto count = [&](const char* name) {
      return std::distance(fs::directory_iterator(proc / name), {});
    };
    const auto threads = count("task");
    const auto descriptors = count("fd");
    const Snapshot first = inspect(jvm.pid()).dump;
    CHECK(category(inspect(jvm.pid()).dump, "Zlib").malloc == category(first, "Zlib").malloc);
    CHECK(count("task") == threads);
    CHECK(count("fd") == descriptors);
    CHECK(run_memstat({"dump", std::to_string(jvm.pid())}).status == 2);
    CHECK(fs::is_empty(jvm.directory()));
    CHECK(pointers_to_memstat(jvm.pid()) == 0);

    jvm.send();
    jvm.await_line("allocated");
    jvm.send();
    jvm.await_line("freed");
    CHECK(category(inspect(jvm.pid()).dump, "Zlib").malloc.bytes < kMB);
    REQUIRE(enter("attach", jvm.pid()).status == 0);
    CHECK(pointers_to_memstat(jvm.pid()) > 0);
    CHECK(finish_cleanly(jvm).out.find("Full thread dump") == std::string::npos);
  }
}

TEST_CASE("inspect says what is missing over another allocator") {
  const auto jemalloc = system_library("libjemalloc.so.2");
  if (!jemalloc) return;
  for (const Jdk& jdk : jdks({17})) {
    Command command = troubles(jdk, {"zlib", "threads"});
    command.environment["LD_PRELOAD"] = *jemalloc;
    Process jvm(command);
    jvm.await_line("ready");
    const Inspection found = inspect(jvm.pid());
    INFO(found.explanation.dump(1));
    CHECK(found.explanation["notes"].dump().find("the blocks of libjemalloc") != std::string::npos);
    CHECK(found.finding("thread_pool", "poller")["owner"] == "Thread");
    CHECK(found.finding("kind", "allocator-retention").is_null());
    CHECK(lost_bytes(found.dump) == 0);

    REQUIRE(enter("attach", jvm.pid()).status == 0);
    jvm.send();
    jvm.await_line("allocated");
    CHECK(category(dump_of(jvm.pid()), "Other").malloc.count == 1000);
    finish_cleanly(jvm);
  }
}

}  // namespace memstat::test
