#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace memstat::test {

TEST_CASE("usage: help has examples, and the version is printed") {
  Outcome help = run_memstat({"--help"});
  CHECK(help.status == 0);
  CHECK_THAT(help.out, contains("Examples:\n  memstat run"));
  CHECK(run_memstat({"--version"}).out == "memstat " MEMSTAT_VERSION "\n");
}

TEST_CASE("usage: a slip gives status 2 and one line that names it") {
  auto [arguments, named] = GENERATE(table<Arguments, std::string>({
      {Arguments(), "a command is required"},
      {{"--frobnicate"}, "--frobnicate"},
      {{"dif\n\x1b[2J"}, "dif\\n\\x1b[2J"},
  }));
  Outcome outcome = run_memstat(arguments);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, contains(named));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
}

}  // namespace memstat::test
