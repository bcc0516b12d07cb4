// What becomes of the dumps that an earlier run left.
#include <set>

#include "analyzer/read/json_reader.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {
namespace {

using Names = std::set<std::string>;

// A shell has one thread, so its dump is written before kill returns. After exec it is a new run with the
// same pid, as a restarted container's is.
const std::string kDump = "kill -USR2 $$; ";

std::string then_restart(const std::string& first, const std::string& second) {
  return first + "exec sh -c '" + second + "'";
}

void run_in(const TempDir& folder, const std::string& pattern, const std::string& script) {
  Host host({.arguments = {"sh", "-c", script},
             .environment = {{"MEMSTAT_OUTPUT", pattern}},
             .directory = folder.path()});
  finish_cleanly(host);
}

Names dumps_in(const TempDir& folder) {
  Names names;
  for (const fs::path& path : fs::directory_iterator(folder.path())) {
    if (path.extension() == ".json" && fs::exists(fs::path(path).replace_extension(".txt"))) {
      names.insert(path.stem());
    }
  }
  return names;
}

ProcessInfo author_of(const TempDir& folder, const std::string& name) {
  return read_json(read_file(folder / (name + ".json"))).process.value();
}

}  // namespace

TEST_CASE("restart: the same pid counts on from the earlier run's last dump") {
  const TempDir folder;
  // Rotation leaves such a gap.
  run_in(folder, "d.%p.%n", then_restart(kDump + kDump + kDump + "rm d.$$.2.*; ", kDump + kDump));
  const Names names = dumps_in(folder);
  REQUIRE_FALSE(names.empty());
  const std::string stem = "d." + std::to_string(author_of(folder, *names.begin()).pid) + ".";
  REQUIRE(names == Names{stem + "1", stem + "3", stem + "4", stem + "5"});
  CHECK(author_of(folder, stem + "1").start_unix_ns == author_of(folder, stem + "3").start_unix_ns);
  CHECK(author_of(folder, stem + "3").start_unix_ns < author_of(folder, stem + "4").start_unix_ns);
  CHECK(author_of(folder, stem + "4").dump_number == 4);
}

TEST_CASE("restart: a name without a number has the newest dump, and the earlier run's gets its time") {
  const TempDir folder;
  run_in(folder, "last", then_restart(kDump + kDump, kDump));
  const Names names = dumps_in(folder);
  REQUIRE(names.size() == 2);
  CHECK(author_of(folder, "last").dump_number == 1);
  CHECK(author_of(folder, *names.rbegin()).dump_number == 2);
  CHECK(names.rbegin()->ends_with('Z'));
}

TEST_CASE("restart: another pid replaces a finished run's dumps, and keeps those from before a kill") {
  const TempDir folder;
  write_file(folder / "d.9.json", "not a dump");
  run_in(folder, "d.%n", kDump);
  const ProcessInfo finished = author_of(folder, "d.1");
  {
    Host killed({.arguments = {native_host("resident"), "grow"},
                 .environment = {{"MEMSTAT_OUTPUT", "d.%n"}, {"MEMSTAT_THRESHOLD", "1KB"}},
                 .directory = folder.path()});
    killed.await("its dump", [&] { return author_of(folder, "d.1") != finished; });
  }
  const ProcessInfo before_kill = author_of(folder, "d.1");
  run_in(folder, "d.%n", kDump);
  const ProcessInfo next = author_of(folder, "d.2");
  run_in(folder, "d.%n", kDump);
  CHECK(dumps_in(folder) == Names{"d.1", "d.2"});
  CHECK(author_of(folder, "d.1") == before_kill);
  CHECK(author_of(folder, "d.2") != next);
  CHECK(read_file(folder / "d.9.json") == "not a dump");
}

}  // namespace memstat::test
