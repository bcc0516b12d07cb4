#include <algorithm>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace memstat::test {

TEST_CASE("usage: help has examples, and the version is printed") {
  Outcome help = run_memstat({"--help"});
  CHECK(help.status == 0);
  CHECK_THAT(help.out, contains("Examples:\n  memstat inspect") && contains("\n  memstat run"));
  CHECK(run_memstat({"--version"}).out == "memstat " MEMSTAT_VERSION "\n");
}

TEST_CASE("usage: a slip gives status 2 and one line that names it") {
  auto [arguments, named] = GENERATE(table<Arguments, std::string>({
      {Arguments(), "a command is required"},
      {{"--frobnicate"}, "--frobnicate"},
      {Arguments{"dump", "java"}, "\"java\" is not a process id"},
      {{"dif\n\x1b[2J"}, "dif\\n\\x1b[2J"},
  }));
  Outcome outcome = run_memstat(arguments);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, contains(named));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
}

TEST_CASE("usage: bash completes commands, flags and their choices") {
  auto [words, offered] = GENERATE(table<Arguments, std::string>({
      {Arguments{"du"}, "dump"},
      {Arguments{"run", "--th"}, "--threshold"},
      {Arguments{"export", "--out"}, "--output"},
      {{"export", "--format", "pp"}, "pprof"},
      {{"top", "--sort", "=", "gr"}, "growth"},
      {{"run", "--", "java", "--th"}, ""},
  }));
  Arguments arguments = {"bash", "-c", R"(. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                                          _memstat "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}")",
                         source_dir() / "packaging/completion.bash", memstat_path()};
  arguments.insert(arguments.end(), words.begin(), words.end());
  CHECK(run({.arguments = arguments}).out == offered + "\n");
}

TEST_CASE("usage: the man page has each command's flags") {
  Outcome page = run({.arguments = {source_dir() / "packaging/man-page.sh", memstat_path()}});
  CHECK(page.status == 0);
  CHECK_THAT(page.out,
             contains(".SS memstat diff") && contains(".TP\n\\fB\\-\\-log\\-level LEVEL\\fR\n\\&trace, "));
}

}  // namespace memstat::test
