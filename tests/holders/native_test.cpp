// Holders in a program without a JVM.
#include <regex>

#include "report/units.hpp"
#include "tests/holders/holders.hpp"

namespace memstat::test {

TEST_CASE("the lost blocks of a C program are those that LeakSanitizer reports") {
  const Outcome checked = run({.arguments = {built("loser_checked")}});
  std::smatch summary;
  INFO(checked.err);
  if (checked.err.find("does not work under ptrace") != std::string::npos)
    return skip("LeakSanitizer may not use ptrace here");
  REQUIRE(
      std::regex_search(checked.err, summary, std::regex(R"((\d+) byte\(s\) leaked in (\d+) allocation)")));

  for (const std::string& allocator : allocators()) {
    Command command{.arguments = {built("loser")}, .environment = kPatient};
    command.environment.insert(
        {{"MEMSTAT_HOLDERS", "all"}, {"MEMSTAT_AT_EXIT", "1"}, {"LD_PRELOAD", allocator}});
    Host host(command);
    host.await_line("ready");
    const Snapshot running = dump_holders(host);
    finish_cleanly(host);
    for (const Snapshot& dump : {running, read_json(read_file(host.dump_path(1, ".json")))}) {
      INFO(allocator << describe(dump));
      // tcmalloc loses a block of its own as it starts.
      const Holder lost = in_state(dump, BlockState::lost, allocator.empty() ? "" : "Program");
      CHECK(lost.bytes == std::stol(summary[1]));
      CHECK(lost.count == std::stol(summary[2]));
      CHECK(held(dump, "loser").count >= 1005);
    }
  }
}

TEST_CASE("the first thread's storage holds its blocks, wherever in a page it ends") {
  for (int spare_bytes = 0; spare_bytes < 4096; spare_bytes += 512) {
    Command command{.arguments = {built("loser")}, .environment = kPatient};
    command.environment["GLIBC_TUNABLES"] = "glibc.rtld.optional_static_tls=" + std::to_string(spare_bytes);
    Host host(command);
    host.await_line("ready");
    CAPTURE(spare_bytes);
    CHECK(in_state(dump_holders(host), BlockState::lost, "").count == 506);
  }
}

TEST_CASE("a program without a JVM gets no note about one") {
  Host host({.arguments = {built("loser")}, .environment = kPatient});
  host.await_line("ready");
  CHECK_THAT(describe(dump_holders(host)), !contains("JVM's"));
}

TEST_CASE("a search makes no page of a block resident") {
  Host host({.arguments = {built("loser")}, .environment = kPatient});
  host.await_line("ready");
  const Bytes before_bytes = host.rss_bytes();
  CHECK(held(dump_holders(host), "loser").bytes > 64 * kMB);
  CHECK(host.rss_bytes() - before_bytes < 8 * kMB);
}

TEST_CASE("a thread that moves pointers about makes no block lost") {
  Host host({.arguments = {built("loser"), "shuffle"}, .environment = kPatient});
  host.await_line("ready");
  for (int round = 0; round < 20; ++round) {
    const Snapshot dump = dump_holders(host);
    INFO(describe(dump));
    REQUIRE(in_state(dump, BlockState::lost).count == 0);
    REQUIRE(held(dump, "loser").count >= 1005);
  }
}

}  // namespace memstat::test
