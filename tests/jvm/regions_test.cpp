// Shenandoah's regions, against the JVM's own JFR events.
#include <algorithm>
#include <map>
#include <tuple>

#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jfr.hpp"

namespace memstat::test {
namespace {

constexpr const char* kStateChange = "jdk.ShenandoahHeapRegionStateChange";
constexpr const char* kUncommitted = "Empty Uncommitted";

// How often each region went from one state to another.
using Transitions = std::map<std::tuple<std::int64_t, std::string, std::string>, Count>;

struct Tally {
  Count theirs = 0;
  Count also_ours = 0;
};

template <typename Filter>
Tally tally(const Transitions& theirs, Transitions ours, Filter filter) {
  Tally sum;
  for (const auto& [transition, count] : theirs) {
    if (!filter(std::get<1>(transition), std::get<2>(transition))) continue;
    sum.theirs += count;
    sum.also_ours += std::min(count, ours[transition]);
  }
  return sum;
}

}  // namespace

TEST_CASE("polling at 10 ms finds 98% of JFR's region transitions", "[full]") {
  for (const Jdk& jdk : jdks({17, 21, 25})) {
    CAPTURE(jdk.version);
    const TempDir folder;
    Host host({.arguments =
                   jdk.java({"-XX:+UseShenandoahGC", "-Xms8m", "-Xmx256m", "-XX:+UnlockExperimentalVMOptions",
                             "-XX:ShenandoahUncommitDelay=200", record_event(folder, kStateChange)},
                            {"Churn", "2"}),
               .environment = {{"MEMSTAT_REGIONS", "10ms"}, {"MEMSTAT_AT_EXIT", "1"}}});
    REQUIRE(host.finish().status == 0);
    const Snapshot snapshot = host.await_dump(1);

    Transitions ours;
    Transitions exact;
    Count sequence = 0;
    for (const RegionChange& change : snapshot.region_changes) {
      REQUIRE(change.sequence == ++sequence);
      ++ours[{change.index, change.from, change.to}];
      if (!change.inferred) ++exact[{change.index, change.from, change.to}];
    }
    Transitions theirs;
    for (const JfrEvent& event : recorded_events(jdk, folder, kStateChange)) {
      const std::int64_t index = std::stoll(event.at("index"));
      ++theirs[{index, event.at("from"), event.at("to")}];
      REQUIRE(snapshot.heap_regions.at(index).start == std::stoull(event.at("start"), nullptr, 16));
    }

    const Tally all = tally(theirs, ours, [](auto&, auto&) { return true; });
    CAPTURE(all.theirs, all.also_ours, sequence);
    CHECK(all.theirs > 5000);
    CHECK(all.also_ours * 100 >= all.theirs * 98);
    // Nor are they found by inventing many. Ours begin before the recording does.
    CHECK(all.also_ours * 100 >= sequence * 95);

    const Tally uncommits = tally(theirs, exact, [](auto&, auto& to) { return to == kUncommitted; });
    CHECK(uncommits.theirs > 100);
    CHECK(uncommits.also_ours == uncommits.theirs);
    const Tally commits = tally(theirs, exact, [](auto& from, auto&) { return from == kUncommitted; });
    CHECK(commits.theirs > 100);
    CHECK(commits.also_ours == commits.theirs);
  }
}

TEST_CASE("a dump has Shenandoah's regions without any setting") {
  for (const Jdk& jdk : jdks({17, 21, 25})) {
    CAPTURE(jdk.version);
    Host host({.arguments = jdk.java({"-XX:+UseShenandoahGC", "-Xms8m", "-Xmx64m"}, {"Leak"})});
    const Snapshot snapshot = host.dump_at("before");
    constexpr Bytes kRegionBytes = 256 * kKB;
    REQUIRE(snapshot.heap_regions.size() == 64 * kMB / kRegionBytes);
    const Count uncommitted = std::ranges::count(snapshot.heap_regions, kUncommitted, &HeapRegion::state);
    CHECK(64 * kMB - uncommitted * kRegionBytes == category(snapshot, "Java Heap").committed_bytes);
    CHECK(std::ranges::any_of(snapshot.heap_regions, [](const HeapRegion& region) {
      return region.state == "Regular" && region.used_bytes > 0 && region.used_bytes <= kRegionBytes;
    }));
    CHECK(snapshot.region_changes.empty());
  }
}

TEST_CASE("under another collector the dump says why it has no regions") {
  for (const Jdk& jdk : jdks()) {
    CAPTURE(jdk.version);
    Host host(
        {.arguments = jdk.java({"-XX:+UseG1GC"}, {"Leak"}), .environment = {{"MEMSTAT_REGIONS", "10ms"}}});
    const Snapshot snapshot = host.dump_at("before");
    CHECK(snapshot.heap_regions.empty());
    CHECK_THAT(describe(snapshot), contains("the collector is not Shenandoah"));
  }
}

}  // namespace memstat::test
