// Our figures beside those of the JVM's own NMT, in the same process.
#include <fmt/format.h>

#include <cstdlib>
#include <iostream>
#include <iterator>
#include <set>
#include <sstream>

#include "analyzer/read/load.hpp"
#include "report/categories.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

// As the manual says. NMT's figures are rounded to 1 KB.
constexpr Bytes kToleranceBytes = (4 << 10) + 512;
constexpr Bytes kMostUntaggedBytes = 128 << 10;

Arguments with_small_heap(Arguments flags) {
  flags.insert(flags.begin(), {"-XX:+UnlockExperimentalVMOptions", "-Xms16m", "-Xmx256m"});
  return flags;
}

std::vector<Arguments> collectors_of(const Jdk& jdk) {
  std::vector<Arguments> collectors = {{"-XX:+UseG1GC"}, {"-XX:+UseParallelGC"}, {"-XX:+UseSerialGC"}};
  if (jdk.version <= 11) collectors.push_back({"-XX:+UseConcMarkSweepGC"});
  if (jdk.version >= 11) collectors.push_back({"-XX:+UseZGC"});
  if (jdk.version == 21) collectors.push_back({"-XX:+UseZGC", "-XX:+ZGenerational"});
  if (jdk.version >= 17) collectors.push_back({"-XX:+UseShenandoahGC"});
  if (jdk.version >= 25) collectors.push_back({"-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"});
  // Some vendors leave a collector out.
  std::erase_if(collectors, [&](const Arguments& flags) {
    if (flags[0] != "-XX:+UseShenandoahGC" && flags[0] != "-XX:+UseZGC") return false;
    if (run({.arguments = jdk.java(with_small_heap(flags), {"-version"})}).status == 0) return false;
    skip(fmt::format("this JDK {} has no {}", jdk.version, flags[0]));
    return true;
  });
  return collectors;
}

Snapshot ask_nmt(const Jdk& jdk, const Host& host) {
  const fs::path path = host.directory() / "nmt.txt";
  write_file(path, run({.arguments = {jdk.tool("jcmd"), "-J-Xshare:auto", "-J-XX:TieredStopAtLevel=1",
                                      "-J-XX:+UseSerialGC", std::to_string(host.pid()), "VM.native_memory",
                                      "summary"}})
                       .out);
  return load_snapshot(path);
}

Category& edit(Snapshot& snapshot, const std::string& name) {
  const auto found = std::ranges::find(snapshot.categories, name, &Category::name);
  return found != snapshot.categories.end() ? *found
                                            : snapshot.categories.emplace_back(Category{.name = name});
}

void add(Category& category, Bytes reserved_bytes, Bytes committed_bytes) {
  category.reserved_bytes += reserved_bytes;
  category.committed_bytes += committed_bytes;
}

// NMT has no figure for these, so they are not compared. tests/preload checks stacks and mappings by other
// means.
void leave_out_what_nmt_lacks(const Jdk& jdk, Snapshot& nmt, Snapshot& ours) {
  for (Snapshot* snapshot : {&nmt, &ours}) {
    if (jdk.version == 8)
      add(edit(*snapshot, "Thread"), 0, -category(*snapshot, "Thread").stack.committed_bytes);
  }
  for (const Site& site : ours.sites) {
    if (jdk.version == 11 && site.mmap && site.frames[0].function.starts_with("ZMarkStack")) {
      add(edit(ours, "GC"), -site.mmap->reserved_bytes, -site.mmap->committed_bytes);
    }
  }
}

// docs/categories.md names each of these.
void correct_faults_of_nmt(const Jdk& jdk, const Arguments& flags, Snapshot& nmt, Bytes heap_capacity_bytes) {
  if (jdk.version == 8) {
    // It has no name for some of the collector's tables.
    const Space unnamed = category(nmt, "Unknown").mmap;
    add(edit(nmt, "Unknown"), -unnamed.reserved_bytes, -unnamed.committed_bytes);
    add(edit(nmt, "GC"), unnamed.reserved_bytes, unnamed.committed_bytes);
  }
  // It does not see ZGC's heap where that is allocated but not mapped just now. The JVM's own API does.
  if (jdk.version == 11 && std::ranges::count(flags, "-XX:+UseZGC") != 0)
    edit(nmt, "Java Heap").committed_bytes = heap_capacity_bytes;
  // It leaves the 2-byte footer after each 16-byte header out of its own overhead.
  if (jdk.version == 17 || jdk.version == 21) {
    Category& tracking = edit(nmt, "Native Memory Tracking");
    add(tracking, tracking.tracking_overhead_bytes / 8, tracking.tracking_overhead_bytes / 8);
  }
  // It counts the buffer of the very report that it is writing.
  if (jdk.version >= 21) add(edit(nmt, "Internal"), -(1 << 20), -(1 << 20));
}

struct Comparison {
  std::vector<std::string> disagreements;
  Bytes largest_difference_bytes = 0;
  std::size_t categories = 0;
};

Comparison compare(const Snapshot& ours, const Snapshot& nmt) {
  std::set<std::string> names;
  for (const Snapshot* snapshot : {&ours, &nmt}) {
    for (const Category& each : snapshot->categories) {
      if (snapshot == &nmt || is_hotspot_category(each.name)) names.insert(each.name);
    }
  }
  Comparison comparison{.categories = names.size()};
  if (category(ours, "Class").classes != category(nmt, "Class").classes) {
    comparison.disagreements.emplace_back("the counts of classes differ");
  }
  for (const std::string& name : names) {
    for (const auto field : {&Category::reserved_bytes, &Category::committed_bytes}) {
      const Bytes theirs = category(nmt, name).*field;
      const Bytes difference = category(ours, name).*field - theirs;
      comparison.largest_difference_bytes =
          std::max(comparison.largest_difference_bytes, std::abs(difference));
      if (std::abs(difference) <= kToleranceBytes) continue;
      comparison.disagreements.push_back(fmt::format(
          "{} {}: NMT {}KB, ours {:+}KB", name, field == &Category::reserved_bytes ? "reserved" : "committed",
          theirs / 1024, difference / 1024));
    }
  }
  return comparison;
}

Comparison compare_with_nmt(const Jdk& jdk, Arguments flags) {
  flags.insert(flags.begin(), "-XX:NativeMemoryTracking=summary");
  Host host({.arguments = jdk.java(flags, {"Workload"}), .environment = {{"MEMSTAT_PRINT", "0"}}});
  const Bytes heap_capacity_bytes = std::stoll(host.await_line("idle "));
  // The two reports are a moment apart, and an idle JVM still empties its chunk pools and ends compiler
  // threads. That passes, and a real disagreement does not.
  Comparison comparison;
  for (int attempt = 0; attempt < 8 && (attempt == 0 || !comparison.disagreements.empty()); ++attempt) {
    Snapshot nmt = ask_nmt(jdk, host);
    Snapshot ours = host.dump();
    leave_out_what_nmt_lacks(jdk, nmt, ours);
    correct_faults_of_nmt(jdk, flags, nmt, heap_capacity_bytes);
    comparison = compare(ours, nmt);
  }
  CHECK(host.finish().status == 0);
  return comparison;
}

struct Unattributed {
  double unknown_percent = 0;
  Bytes untagged_bytes = 0;
};

Unattributed measure_without_nmt(const Jdk& jdk, const Arguments& flags) {
  Host host({.arguments = jdk.java(flags, {"Workload"}), .environment = {{"MEMSTAT_PRINT", "0"}}});
  const Snapshot ours = host.dump_at("idle");
  CHECK(host.finish().status == 0);
  CHECK_FALSE(ours.incomplete);
  const Bytes rest_bytes = ours.total.committed_bytes - category(ours, "Java Heap").committed_bytes -
                           category(ours, "Mapped Files").committed_bytes;
  return {100.0 * static_cast<double>(category(ours, "Unknown").committed_bytes) /
              static_cast<double>(rest_bytes),
          category(ours, "Lib jvm").committed_bytes};
}

// Prints the largest difference and the unknown share.
void check_agreement(const Jdk& jdk, const Arguments& chosen_flags) {
  const Arguments flags = with_small_heap(chosen_flags);
  const std::string shown = fmt::format("{}", fmt::join(chosen_flags, " "));
  CAPTURE(jdk.version, shown);
  const Comparison comparison = compare_with_nmt(jdk, flags);
  for (const std::string& disagreement : comparison.disagreements) {
    FAIL_CHECK(disagreement);
  }
  const Unattributed unattributed = measure_without_nmt(jdk, flags);
  CHECK(unattributed.unknown_percent < 0.5);
  // A tag that is lost with NMT off would land here.
  CHECK(unattributed.untagged_bytes < kMostUntaggedBytes);
  std::cout << fmt::format("| {} | `{}` | {} | {} KB | {:.2f}% |", jdk.version, shown, comparison.categories,
                           comparison.largest_difference_bytes / 1024, unattributed.unknown_percent)
            << '\n'
            << std::flush;
}

void check_each_collector(int version) {
  for (const Jdk& jdk : jdks({version})) {
    for (const Arguments& flags : collectors_of(jdk)) {
      check_agreement(jdk, flags);
    }
    check_agreement(jdk, {"-XX:+UseG1GC", "-Xshare:off", "-XX:-UseCompressedOops"});
    check_agreement(jdk, {"-XX:+UseG1GC", "-XX:-UseCompressedClassPointers"});
  }
}

}  // namespace

TEST_CASE("NMT agrees on JDK 8 with each collector", "[full][agreement]") {
  check_each_collector(8);
}

TEST_CASE("NMT agrees on JDK 11 with each collector", "[full][agreement]") {
  check_each_collector(11);
}

TEST_CASE("NMT agrees on JDK 17 with each collector", "[full][agreement]") {
  check_each_collector(17);
}

TEST_CASE("NMT agrees on JDK 21 with each collector", "[full][agreement]") {
  check_each_collector(21);
}

TEST_CASE("NMT agrees on JDK 25 with each collector", "[full][agreement]") {
  check_each_collector(25);
}

// TEST_JVM_FLAGS="-Xint -Xss2m" tries any others.
TEST_CASE("NMT agrees under the default flags or those of TEST_JVM_FLAGS") {
  const char* text = std::getenv("TEST_JVM_FLAGS");
  std::istringstream words(text == nullptr ? "" : text);
  const Arguments flags{std::istream_iterator<std::string>(words), {}};
  for (const Jdk& jdk : text == nullptr ? jdks({17}) : jdks()) {
    check_agreement(jdk, flags);
  }
}

}  // namespace memstat::test
