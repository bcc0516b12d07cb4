// Leaks told from pools and caches by the shape of their growth, at any size, pace and noise.
#include <algorithm>
#include <cmath>
#include <random>

#include "tests/explain/histories.hpp"
#include "tests/support/catch.hpp"

namespace memstat::test {
namespace {

// From the share of the run that has passed to the share of the size.
using Curve = std::function<double(double)>;

struct SimulatedRun {
  double seconds = 0;
  double bytes = 0;
  // It is taken in pieces of this share.
  double chunk = 0;
  // What comes and goes on top, as a share.
  double noise = 0;
};

// Interval dumps, each with the timeline so far.
std::vector<Snapshot> dumps_of(const SimulatedRun& run, const Curve& curve, std::mt19937& random) {
  constexpr int kPoints = 120;
  std::vector<Snapshot> dumps;
  std::vector<TimelinePoint> timeline;
  for (int index = 1; index <= kPoints; ++index) {
    const double share = static_cast<double>(index) / kPoints;
    const double level = std::ceil(curve(share) / run.chunk) * run.chunk +
                         std::uniform_real_distribution(0.0, run.noise)(random);
    const auto bytes = static_cast<Bytes>(level * run.bytes);
    const auto time_ns = static_cast<Nanoseconds>(share * run.seconds * kSecondNs);
    timeline.push_back({.time_ns = time_ns, .gc_count = index, .categories = {{"Lib store", bytes}}});
    if (index % 20 != 0) continue;
    dumps.push_back(
        {.process = ProcessInfo{.jvm = "HotSpot", .time_ns = time_ns, .trigger = Trigger::interval},
         .categories = {{.name = "Lib store", .committed_bytes = bytes}},
         .resident = {.rss_bytes = 100 * kMB + bytes},
         .timeline = timeline});
  }
  return dumps;
}

// The curve gets a number from 0 to 1 to vary by.
void for_many_runs(const std::function<Curve(double)>& curve_for,
                   const std::function<void(const SimulatedRun&, const std::vector<Snapshot>&)>& check) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat
  const auto between = [&](double least, double most) {
    return least * std::pow(most / least, std::uniform_real_distribution(0.0, 1.0)(random));
  };
  for (int number = 0; number < 100; ++number) {
    const SimulatedRun run{between(10, 500'000), between(20, 4000) * kMB, between(0.001, 0.15),
                           between(0.001, 0.12)};
    const double variant = between(1, 2) - 1;
    CAPTURE(number, run.seconds, run.bytes, run.chunk, run.noise, variant);
    check(run, dumps_of(run, curve_for(variant), random));
  }
}

void expect_alarm(const SimulatedRun& /*run*/, const std::vector<Snapshot>& dumps) {
  CHECK_THAT(alarms(dumps), contains("growth Lib store"));
  CHECK_THAT(alarms({dumps.back()}), contains("growth Lib store"));
}

void expect_no_alarm(const SimulatedRun& /*run*/, const std::vector<Snapshot>& dumps) {
  CHECK(alarms(dumps).empty());
  CHECK(alarms({dumps.back()}).empty());
}

}  // namespace

TEST_CASE("shapes: a leak is an alarm, whenever it began") {
  for_many_runs(
      [](double variant) {
        return [=](double time) { return std::max(time - 0.7 * variant, 0.0) / (1 - 0.7 * variant); };
      },
      expect_alarm);
}

TEST_CASE("shapes: a leak that quickens or slows is an alarm") {
  for_many_runs([](double variant) { return [=](double time) { return std::pow(time, 0.7 + 2 * variant); }; },
                expect_alarm);
}

TEST_CASE("shapes: a pool that has filled hides no leak after it") {
  for_many_runs(
      [](double variant) {
        return [=](double time) { return std::min(time / (0.05 + 0.3 * variant), 1.0) + 0.6 * time; };
      },
      expect_alarm);
}

TEST_CASE("shapes: a pool that has filled is no alarm") {
  for_many_runs(
      [](double variant) {
        return [=](double time) { return std::min(time / (0.1 + 0.55 * variant), 1.0); };
      },
      expect_no_alarm);
}

TEST_CASE("shapes: a cache that nears its capacity is no alarm") {
  for_many_runs(
      [](double variant) {
        return [=](double time) { return std::min((1 - std::exp(-time * (6 + 20 * variant))) / 0.97, 1.0); };
      },
      expect_no_alarm);
}

TEST_CASE("shapes: more dumps give no weaker an answer than the last alone") {
  for_many_runs([](double variant) { return [=](double time) { return std::pow(time, 1 + variant); }; },
                [](const SimulatedRun&, const std::vector<Snapshot>& dumps) {
                  const Bytes alone_bytes = explain({&dumps.back(), 1}).findings.at(0).bytes;
                  CHECK(explain(dumps).findings.at(0).bytes >= alone_bytes);
                  CHECK(explain(std::span(dumps).last(2)).findings.at(0).bytes >= alone_bytes);
                });
}

TEST_CASE("shapes: NMT's reports can show that growth has levelled off") {
  const auto reports = [](std::initializer_list<Bytes> megabytes) {
    std::vector<Snapshot> dumps;
    for (const Bytes each : megabytes) {
      dumps.push_back(
          {.source = Source::nmt, .categories = {{.name = "Other", .committed_bytes = each * kMB}}});
    }
    return verdict(dumps);
  };
  CHECK(reports({10, 50, 90, 130, 170}) == "growth Other 160");
  CHECK(reports({10, 50, 90, 90, 90}) == "growth Other 80 levelled");
  CHECK(reports({10, 50, 90, 90}) == "growth Other 80");
}

}  // namespace memstat::test
