// Call sites, their names and their categories.
#include <fmt/core.h>

#include <algorithm>

#include "shim/arch/cpu.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"

namespace memstat::test {
namespace {

struct Result {
  Snapshot snapshot;
  std::string text;
  std::string err;
};

Result dump_of_plugins(Arguments steps, Variables settings = {}) {
  steps.insert(steps.begin(), native_host("plugin_host"));
  steps.emplace_back("pause");
  settings.emplace("MEMSTAT_PRINT", "0");
  Host host({.arguments = steps, .environment = settings});
  const Snapshot snapshot = host.dump_at("pause");
  const Outcome outcome = host.finish();
  CHECK(outcome.status == 0);
  return {snapshot, read_file(host.dump_path(1)), outcome.err};
}

std::vector<std::string> functions_of(const Site& site) {
  std::vector<std::string> names;
  names.reserve(site.frames.size());
  for (const Frame& frame : site.frames) {
    names.push_back(frame.function);
  }
  return names;
}

Result dump_with_rules(std::string_view rules) {
  const TempDir folder;
  write_file(folder / "rules.toml", rules);
  return dump_of_plugins({"load", native_host("libapple.so"), "leak", "1009"},
                         {{"MEMSTAT_RULES", folder / "rules.toml"}});
}

}  // namespace

TEST_CASE("the detail level prints the map and four frames a site") {
  const Result result =
      dump_of_plugins({"load", native_host("libapple.so"), "leak", "70001"}, {{"MEMSTAT_LEVEL", "detail"}});
  CHECK(functions_of(site_in(result.snapshot, "hidden_leak")) ==
        std::vector<std::string>{"apple::hidden_leak(unsigned long)", "exported_leak", "call_plugin",
                                 "with_realigned_stack"});
  CHECK_THAT(result.text, contains("]apple::hidden_leak(unsigned long)+0x"));
  CHECK_THAT(result.text, contains("(malloc=68KB type=Lib apple #1) (at peak)"));
  CHECK_THAT(result.text, contains("] reserved 160KB for Program from\n"));
  CHECK_THAT(result.text, contains("] committed 20KB"));
  CHECK_THAT(result.text, contains("(reserved=160KB, committed=20KB Type=Program)"));
}

TEST_CASE("MEMSTAT_DEPTH reaches past a frame that only libunwind can read") {
  const Arguments steps = {"load", native_host("libapple.so"), "leak", "1009", "leak", "1009"};
  const Site deep = site_in(dump_of_plugins(steps, {{"MEMSTAT_DEPTH", "5"}}).snapshot, "hidden_leak");
  CHECK(deep.frames.size() == 5);
  CHECK(deep.frames.back().function == "main");
  // The second call went by the cached rules.
  CHECK(deep.malloc->count == 2);
  CHECK(site_in(dump_of_plugins(steps).snapshot, "hidden_leak").frames.size() == 1);
}

TEST_CASE("a libunwind that the host has loaded is left alone, and the dump says so") {
  const auto library = system_library(os::kLibunwindName);
  if (!library) return;
  const Result result = dump_of_plugins({"load", native_host("libapple.so"), "leak", "1009"},
                                        {{"MEMSTAT_DEPTH", "5"}, {"LD_PRELOAD", *library}});
  CHECK(functions_of(site_in(result.snapshot, "hidden_leak")).back() == "with_realigned_stack");
  CHECK_THAT(result.text, contains("libunwind is not installed or is in the program's use"));
}

TEST_CASE("dlclose leaves no stale records when another library takes the address") {
  const Snapshot snapshot = dump_of_plugins({"load", native_host("libapple.so"), "leak", "1009", "unload",  //
                                             "load", native_host("libgrape.so"), "leak", "2003", "unload",  //
                                             "load", native_host("libapple.so"), "leak", "1009", "unload"})
                                .snapshot;
  const Site apple = site_in(snapshot, "apple::hidden_leak");
  const Site grape = site_in(snapshot, "grape::hidden_leak");
  CHECK(apple.frames[0].address == grape.frames[0].address);
  CHECK(apple.malloc->bytes == 2018);
  CHECK(grape.malloc->bytes == 2003);
  CHECK(category(snapshot, "Lib apple").malloc.bytes == 4038);
  CHECK(category(snapshot, "Lib grape").malloc.bytes == 4007);
}

TEST_CASE("a library that was unpacked under a random name and deleted keeps its names") {
  const TempDir folder;
  const std::string path = folder / "librocksdbjni8412.so";
  fs::copy_file(native_host("libapple.so"), path);
  const Snapshot used_first =
      dump_of_plugins({"load", path, "leak", "1009", "delete", path, "unload"}).snapshot;
  CHECK(site_in(used_first, "apple::hidden_leak").category == "Lib rocksdbjni");

  fs::copy_file(native_host("libapple.so"), path);
  const Snapshot deleted_first = dump_of_plugins({"load", path, "delete", path, "leak", "1009"}).snapshot;
  CHECK(site_in(deleted_first, "exported_leak").malloc->bytes == 1010);
  CHECK(category(deleted_first, "Lib rocksdbjni").malloc.bytes == 2019);
}

TEST_CASE("a stripped library gives its build id and offset, never a wrong name") {
  const TempDir folder;
  const std::string path = folder / "libapple.so";
  REQUIRE(run({.arguments = {"strip", "-o", path, native_host("libapple.so")}}).status == 0);
  const Result result = dump_of_plugins({"load", path, "leak", "70001"}, {{"MEMSTAT_LEVEL", "detail"}});
  const auto site = std::ranges::find_if(
      result.snapshot.sites, [](const Site& each) { return each.malloc && each.malloc->bytes == 70001; });
  REQUIRE(site != result.snapshot.sites.end());
  const Frame& frame = site->frames[0];
  CHECK(frame.function.empty());
  CHECK(frame.library == "libapple.so");
  CHECK_THAT(run({.arguments = {"readelf", "--notes", path}}).out,
             contains("Build ID: " + frame.build_id + "\n"));
  CHECK_THAT(result.text, contains(frame.build_id));
  const Outcome named = run(
      {.arguments = {"addr2line", "-fCe", native_host("libapple.so"), fmt::format("{:#x}", frame.offset)}});
  CHECK_THAT(named.out, contains("apple::hidden_leak"));
}

TEST_CASE("a JVM that is not HotSpot is one category, and the report says why") {
  const Result result = dump_of_plugins({"load", native_host("libjvm.so"), "leak", "1009"});
  CHECK(category(result.snapshot, "JVM").reserved_bytes == (1 << 20) + 1009);
  CHECK_THAT(result.text, contains("this JVM is not HotSpot"));
}

TEST_CASE("the first user rule that matches gives the category") {
  const Result result = dump_with_rules(
      "\xef\xbb\xbf[[rule]]\r\ncategory = 'Never'\r\nlibrary = 'libgrape*'\r\nfunction = '*'\r\n"
      "[[rule]]\r\ncategory = 'Fruit Cache'\r\nfunction = 'apple::hidden_leak'\r\n"
      "[[rule]]\r\ncategory = 'Fruit'\r\nlibrary = 'libapple*.so'\r\n"
      "[[rule]]\r\ncategory = 'Early'\r\nlibrary = 'libmemstat.so'\r\n");
  CHECK(result.err.empty());
  CHECK(category(result.snapshot, "Fruit Cache").malloc.bytes == 1009);
  CHECK(category(result.snapshot, "Fruit").malloc.bytes == 1010);
  CHECK(category(result.snapshot, "Lib apple").malloc.bytes == 0);
  // Our C++ runtime's one block was allocated before the rules were read.
  CHECK(category(result.snapshot, "Early").malloc.count == 1);
  CHECK(category(result.snapshot, "Memstat").malloc.count == 0);
}

TEST_CASE("a rules file with an error gets one warning with its line") {
  const auto [rules, message] = GENERATE(table<std::string, std::string>({
      {"[[rule]]\ncategory = 'A'\nlibrary = libapple\n", "line 3: "},
      {"[[rule]]\ncategory = 'A'\n\nlibary = 'libapple*'\n", "line 4: unknown key 'libary'"},
      {"[[rule]]\ncategory = 'cache_2'\nlibrary = '*'\n", "line 2: a category starts with a capital"},
      {"# mine\n[[rule]]\ncategory = 'A'\n", "line 2: this rule needs a library or a function"},
      {"[rule]\ncategory = 'A'\n", "line 1: each rule starts with [[rule]]"},
      {std::string(70000, '\n'), "larger than the limit of 64 KB"},
  }));
  const Result result = dump_with_rules(rules);
  CHECK_THAT(result.err, contains("rules.toml: " + message));
  CHECK(std::ranges::count(result.err, '\n') == 1);
  CHECK(category(result.snapshot, "Lib apple").malloc.bytes == 2019);
}

TEST_CASE("the rules file of format 1 still loads") {
  const Result result = dump_with_rules(read_file(source_dir() / "tests/fixtures/rules-1.toml"));
  CHECK(result.err.empty());
  CHECK(category(result.snapshot, "Fruit Cache").malloc.bytes == 1009);
  CHECK(category(result.snapshot, "Fruit").malloc.bytes == 1010);
}

}  // namespace memstat::test
