// The parts of the JIT and region watches that need no JVM.

#include "shim/hotspot/jit/method_pattern.hpp"
#include "shim/hotspot/shenandoah/region_history.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

using namespace hotspot::shenandoah;

// One region, and a ring of eight changes.
struct OneRegion {
  explicit OneRegion(Sighting first) : region{{{first}}} {}

  // As "0>2 2~9": a step that was seen, and an inferred one.
  std::string steps() const {
    std::string text;
    for (std::size_t number = history.first_kept(); number <= history.count(); ++number) {
      const Change& change = history[number];
      text += (text.empty() ? "" : " ") + std::to_string(change.from) + (change.inferred ? "~" : ">") +
              std::to_string(change.to);
    }
    return text;
  }

  std::array<RegionHistory::Region, 1> region;
  std::array<Change, 8> ring{};
  RegionHistory history{region, ring};
};

}  // namespace

TEST_CASE("a method pattern may be written as Java or HotSpot writes names") {
  const std::string method = "java.lang.String::indexOf(Ljava/lang/String;I)I";
  for (const char* pattern :
       {"", "*", "*.*", "*::*", "java.lang.String::indexOf", "java/lang/String.indexOf", "java.lang.String",
        "java.lang.*", "*::index*", "*indexOf(Ljava/lang/String;I)I", "*::indexOf(*"}) {
    CAPTURE(pattern);
    CHECK(hotspot::jit::matches_method(pattern, method));
  }
  for (const char* pattern :
       {"String", "java.lang.Str", "*::index", "*::indexOf(I)I", "*;I*", "java.util.*"}) {
    CAPTURE(pattern);
    CHECK_FALSE(hotspot::jit::matches_method(pattern, method));
  }
}

TEST_CASE("a region has a way from each state to each other") {
  for (int from = 0; from < kStateCount; ++from) {
    for (int to = 0; to < kStateCount; ++to) {
      CAPTURE(from, to);
      auto state = static_cast<State>(from);
      for (int steps = 0; steps < kStateCount && state != to; ++steps) {
        state = next_step(state, static_cast<State>(to));
      }
      CHECK(state == to);
    }
  }
}

TEST_CASE("region steps between two polls are marked as inferred") {
  OneRegion one({kEmpty});
  one.history.on_poll(0, {kRegular, 100}, 1);
  one.history.on_poll(0, {kRegular, 900}, 2);
  CHECK(one.steps() == "1>2");
  one.history.on_poll(0, {kCollected, 900}, 3);
  one.history.on_poll(0, {kEmpty}, 4);
  CHECK(one.steps() == "1>2 2>6 6~9 9~1");
  CHECK(one.history[3].used_bytes == 900);
  CHECK(one.history[4].used_bytes == 0);
}

TEST_CASE("a region that holds less has been recycled") {
  OneRegion one({kRegular, 900});
  one.history.on_poll(0, {kRegular, 100}, 1);
  CHECK(one.steps() == "2~9 9~1 1~2");
}

TEST_CASE("a region's commit and uncommit keep their own times") {
  OneRegion one({kUncommitted});
  one.history.on_commit(0, 5);
  one.history.on_poll(0, {kUncommitted}, 6);
  one.history.on_poll(0, {kHumongous, 100}, 10);
  one.history.on_uncommit(0, 15);
  // The JVM has not set the new state yet.
  one.history.on_poll(0, {kEmpty}, 16);
  CHECK(one.steps() == "0>3 3~9 9~1 1>0");
  CHECK(one.history[1].time_ns == 5);
  CHECK(one.history[4].time_ns == 15);
}

TEST_CASE("the ring of region changes keeps the latest") {
  OneRegion one({kUncommitted});
  for (int round = 0; round < 3; ++round) {
    one.history.on_commit(0, round);
    one.history.on_uncommit(0, round);
  }
  CHECK(one.history.first_kept() == 5);
  CHECK(one.steps() == "0>2 2~9 9~1 1>0 0>2 2~9 9~1 1>0");
}

}  // namespace memstat::test
