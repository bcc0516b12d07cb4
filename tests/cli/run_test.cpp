#include <algorithm>
#include <csignal>

#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace memstat::test {

TEST_CASE("run: flags become the shim's variables") {
  Outcome outcome = run({.arguments = {memstat_path(), "run", "--scale", "MB", "--print=0", "--threshold",
                                       "80%,95%", "--no-at-exit", "--java-stacks", "--", "env"},
                         .environment = {{"MEMSTAT_SCALE", "GB"},
                                         {"MEMSTAT_KEEP", "3"},
                                         {"LD_PRELOAD", "libm.so.6 " + shim_path().string()}}});
  for (const char* line : {"MEMSTAT_SCALE=MB\n", "MEMSTAT_PRINT=0\n", "MEMSTAT_THRESHOLD=80%,95%\n",
                           "MEMSTAT_AT_EXIT=off\n", "MEMSTAT_JAVA_STACKS=1\n", "MEMSTAT_KEEP=3\n"}) {
    CHECK_THAT(outcome.out, contains(line));
  }
  CHECK_THAT(outcome.out, contains("libmemstat.so:libm.so.6\n"));
}

TEST_CASE("run: arguments, status and signals pass through") {
  Outcome outcome = run_memstat(
      {"run", "sh", "-c", "printf '<%s>' \"$@\"; exit 7", "sh", "[a,b]", "", "--", "++", "--help"});
  CHECK(outcome.out == "<[a,b]><><--><++><--help>");
  CHECK(outcome.status == 7);

  Process process(
      {.arguments = {memstat_path(), "run", "--", "sh", "-c", "echo pid $$ $MEMSTAT_ROOT_PID; read x"}});
  CHECK(process.await_line("pid ") == std::to_string(process.pid()) + " " + std::to_string(process.pid()));
  process.signal(SIGTERM);
  CHECK(process.finish().status == 128 + SIGTERM);
}

TEST_CASE("run: a copy in a folder with spaces dumps at exit") {
  TempDir folder;
  fs::create_directory(folder / "my tools");
  fs::copy(memstat_path(), folder / "my tools");
  Command command{
      .arguments = {folder / "my tools/memstat", "run", "--output", folder / "dump", "--", "true"}};
  CHECK_THAT(run(command).err, contains("libmemstat.so: not found in " + (folder / "my tools").string()));

  fs::copy(shim_path(), folder / "my tools");
  CHECK(run(command).status == 0);
  CHECK_THAT(read_file(folder / "dump.txt"), contains("Native Memory Tracking:"));
}

TEST_CASE("run: a bad flag or program is named, and nothing starts") {
  auto [arguments, named] = GENERATE(table<Arguments, std::string>({
      {{"run", "--scale", "TB", "--", "echo"}, "--scale: \"TB\" is not B, KB, MB or GB"},
      {{"run", "--signal", "KILL", "--", "echo"}, "--signal: \"KILL\""},
      {{"run", "--rules", "absent.toml", "--", "echo"}, "--rules absent.toml: No such file"},
      {{"run", "--levle", "detail", "--", "echo"}, "--levle"},
      {{"run", "--", "./absent"}, "cannot start ./absent: No such file"},
      {Arguments{"run", "--"}, "no command"},
      {{"run", "--level", "detail", "echo"}, "must follow --"},
  }));
  Outcome outcome = run_memstat(arguments);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK_THAT(outcome.err, contains(named));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
}

}  // namespace memstat::test
