// Dumps that nobody asks for, and the timeline in them.
#include <algorithm>
#include <set>

#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {
namespace {

// Whole dumps, by the number that comes last in their name.
std::set<int> dump_numbers(const Host& host) {
  std::set<int> numbers;
  for (const fs::path& path : fs::directory_iterator(host.directory())) {
    if (path.extension() == ".txt") numbers.insert(std::stoi(path.stem().extension().string().substr(1)));
  }
  return numbers;
}

void await_dump_past(Host& host, int number) {
  host.await("a later dump", [&] {
    const std::set<int> numbers = dump_numbers(host);
    return numbers.upper_bound(number) != numbers.end();
  });
}

Bytes program_bytes(const TimelinePoint& point) {
  const auto found = std::ranges::find(point.categories, "Program", &CategoryBytes::name);
  return found == point.categories.end() ? 0 : found->bytes;
}

}  // namespace

TEST_CASE("history: an interval keeps the first dump and the last few") {
  Host host({.arguments = {native_host("resident")},
             .environment = {{"MEMSTAT_INTERVAL", "20ms"}, {"MEMSTAT_KEEP", "3"}}});
  await_dump_past(host, 8);
  CHECK(host.finish().status == 0);
  const int last = *dump_numbers(host).rbegin();
  CHECK(dump_numbers(host) == std::set{1, last - 2, last - 1, last});
  CHECK(std::distance(fs::directory_iterator(host.directory()), {}) == 8);
  CHECK(read_json(read_file(host.dump_path(last, ".json"))).process->trigger == Trigger::interval);
}

TEST_CASE("history: rotation spares what is not its own") {
  TempDir folder;
  write_file(folder / "memstat.1.0.txt", "of an earlier run");
  Host host({.arguments = {native_host("resident")},
             .environment = {{"MEMSTAT_INTERVAL", "50ms"}, {"MEMSTAT_KEEP", "20"}},
             .directory = folder.path()});
  await_dump_past(host, 3);
  write_file(host.dump_path(2), "a user's notes");
  host.signal(SIGUSR2);
  await_dump_past(host, 30);
  host.finish();

  CHECK(read_file(folder / "memstat.1.0.txt") == "of an earlier run");
  CHECK(read_file(host.dump_path(2)) == "a user's notes");
  CHECK_FALSE(fs::exists(host.dump_path(3)));
  // Those two, the first, the one that was asked for, and the last 20.
  CHECK(dump_numbers(host).size() == 24);
}

TEST_CASE("history: a name that is used again is not rotated away") {
  Host host(
      {.arguments = {native_host("resident")},
       .environment = {{"MEMSTAT_INTERVAL", "10ms"}, {"MEMSTAT_KEEP", "1"}, {"MEMSTAT_OUTPUT", "latest"}}});
  const fs::path json = host.directory() / "latest.json";
  host.await("dump 5",
             [&] { return fs::exists(json) && read_json(read_file(json)).process->dump_number >= 5; });
  host.finish();
  CHECK(fs::exists(json));
  CHECK(fs::exists(host.directory() / "latest.txt"));
}

TEST_CASE("history: each threshold gives one dump, which outlives SIGKILL") {
  Host host({.arguments = {native_host("resident"), "grow", "wait_for_test", "grow"},
             .environment = {{"MEMSTAT_THRESHOLD", "30MB,70MB,1GB"}}});
  const Snapshot first = host.await_dump(1);
  host.send();
  const Snapshot second = host.await_dump(2);
  host.await_line("ready");
  host.signal(SIGUSR2);
  CHECK(host.await_dump(3).process->trigger == Trigger::signal);
  host.signal(SIGKILL);
  CHECK(host.finish().status == 128 + SIGKILL);

  CHECK(dump_numbers(host) == std::set{1, 2, 3});
  CHECK(first.process->trigger == Trigger::threshold);
  CHECK(first.resident.rss_bytes >= 30 * kMB);
  CHECK(second.resident.rss_bytes >= 70 * kMB);
  CHECK(site_in(second, "grow").malloc->bytes == 80 * kMB);
}

TEST_CASE("history: a percentage dumps under a limit, and warns once without") {
  Host host({.arguments = {native_host("resident"), "grow"},
             .environment = {
                 {"MEMSTAT_THRESHOLD", "0.0001%"}, {"MEMSTAT_INTERVAL", "600ms"}, {"MEMSTAT_PRINT", "0"}}});
  const Snapshot first = host.await_dump(1);
  host.await_dump(2);
  const std::string warnings = host.finish().err;
  const bool has_limit = first.cgroup && first.cgroup->limit_bytes;
  CHECK(first.process->trigger == (has_limit ? Trigger::threshold : Trigger::interval));
  CHECK(std::ranges::count(warnings, '\n') == (has_limit ? 0 : 1));
  if (!has_limit)
    CHECK_THAT(warnings, contains("MEMSTAT_THRESHOLD: a percentage needs a cgroup memory limit"));
}

TEST_CASE("history: a timed dump stays on the timeline of later ones") {
  Host host({.arguments = {native_host("resident")}, .environment = {{"MEMSTAT_INTERVAL", "200ms"}}});
  const Nanoseconds first_ns = host.await_dump(1).process->time_ns;
  const std::vector<TimelinePoint> timeline = host.await_dump(2).timeline;
  CHECK(std::ranges::count(timeline, first_ns, &TimelinePoint::time_ns) == 1);
  CHECK(std::ranges::is_sorted(timeline, {}, &TimelinePoint::time_ns));
}

TEST_CASE("history: the timeline shows a peak that is over") {
  Host host({.arguments = {native_host("resident"), "pools", "grow", "wait_for_test", "shrink"}});
  const auto is_at_peak = [](const TimelinePoint& point) {
    return program_bytes(point) > 40 * kMB && point.rss_bytes > 40 * kMB;
  };
  host.await_line("paused");
  host.await("a point at the peak", [&] {
    const std::vector<TimelinePoint> timeline = host.dump().timeline;
    return std::any_of(timeline.begin(), timeline.end() - 1, is_at_peak);
  });
  host.send();
  const Snapshot snapshot = host.dump_at("ready");

  CHECK(std::ranges::is_sorted(snapshot.timeline, {}, &TimelinePoint::time_ns));
  const auto peak = std::ranges::find_if(snapshot.timeline, is_at_peak);
  REQUIRE(peak != snapshot.timeline.end());
  CHECK(category(snapshot, "Program").malloc_peak_time_ns < snapshot.timeline.back().time_ns);
  const TimelinePoint& last = snapshot.timeline.back();
  CHECK(last.time_ns == snapshot.process->time_ns);
  CHECK(last.rss_bytes == snapshot.resident.rss_bytes);
  CHECK(last.threads == 10);
  CHECK(program_bytes(last) == category(snapshot, "Program").committed_bytes);
  CHECK(program_bytes(last) < kMB);
  CHECK_FALSE(last.gc_count);
}

TEST_CASE("history: a child that inherits the settings writes nothing unasked") {
  Host host({.arguments = {"sh", "-c", native_host("resident") + "; true"},
             .environment = {{"MEMSTAT_INTERVAL", "20ms"}}});
  host.await_line("ready");
  await_dump_past(host, 10);
  CHECK(host.finish().status == 0);
  for (const fs::path& path : fs::directory_iterator(host.directory())) {
    CHECK_THAT(path.filename(), contains("memstat." + std::to_string(host.pid()) + "."));
  }
}

}  // namespace memstat::test
