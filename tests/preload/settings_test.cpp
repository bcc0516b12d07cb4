// What each setting does to a dump, and dumps that cannot be written.
#include <unistd.h>

#include <algorithm>
#include <set>

#include "tests/preload/libc.hpp"
#include "tests/preload/scenario.hpp"

namespace memstat::test {
namespace {

using Names = std::set<std::string>;

Names files_in(const fs::path& folder) {
  Names names;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    names.insert(file.filename());
  }
  return names;
}

// A single-threaded host has taken its dump before it reads on.
Outcome signal_once(Host& host, std::string_view line = "kept") {
  host.await_line(line);
  host.signal(SIGUSR2);
  return finish_cleanly(host);
}

std::string stderr_with(Variables settings) {
  Host host(scenario({"keep_a_block"}, std::move(settings)));
  return signal_once(host).err;
}

}  // namespace

TEST_CASE("without a signal the shim prints and writes nothing") {
  Host host(scenario({"keep_a_block"}));
  CHECK(finish_cleanly(host).err.empty());
  CHECK(files_in(host.directory()).empty());
}

TEST_CASE("MEMSTAT_OUTPUT names the files, from where the host started") {
  Host host({.arguments = {"bash", "-c", "cd /; echo kept; read -r; :"},
             .environment = {{"MEMSTAT_OUTPUT", "my dump-%p-%n-%h-%%"}}});
  signal_once(host);
  char name[256] = {};
  gethostname(name, sizeof name - 1);
  const std::string prefix = "my dump-" + std::to_string(host.pid()) + "-1-" + name + "-%";
  CHECK(files_in(host.directory()) == Names{prefix + ".json", prefix + ".txt"});
}

TEST_CASE("MEMSTAT_PRINT is on unless MEMSTAT_OUTPUT is set") {
  CHECK_THAT(stderr_with({}), contains("Native Memory Tracking:"));
  CHECK(stderr_with({{"MEMSTAT_PRINT", "0"}}).empty());
  CHECK(stderr_with({{"MEMSTAT_OUTPUT", "dump"}}).empty());
  CHECK_THAT(stderr_with({{"MEMSTAT_OUTPUT", "dump"}, {"MEMSTAT_PRINT", "1"}}), contains("Total: reserved="));
}

TEST_CASE("MEMSTAT_SCALE changes the text and leaves the JSON in bytes") {
  for (const auto& [scale, amount] : Variables{{"B", "3145728"}, {"KB", "3072KB"}, {"mb", "3MB"}}) {
    Host host(scenario({"keep_a_block"}, {{"MEMSTAT_SCALE", scale}}));
    CHECK(category(host.dump_at("kept"), "Program").committed_bytes == 3 << 20);
    CHECK_THAT(read_file(host.dump_path(1)), contains("Program (reserved=" + amount));
    CHECK_THAT(finish_cleanly(host).err, contains("Program (reserved=" + amount));
  }
}

TEST_CASE("MEMSTAT_SIGNAL moves the dump and leaves SIGUSR2 alone") {
  const int first_real_time = on_musl() ? 35 : SIGRTMIN;
  for (const auto& [name, number] :
       {std::pair{"USR1", SIGUSR1}, {"RTMIN+3", first_real_time + 3}, {"none", 0}}) {
    CAPTURE(name);
    Host host(scenario({"idle"}, {{"MEMSTAT_SIGNAL", name}}));
    host.await_line("idle");
    if (number != 0) host.dump(number);
    host.signal(SIGUSR2);
    CHECK(host.finish().status == 128 + SIGUSR2);
  }
}

TEST_CASE("MEMSTAT_AT_EXIT dumps the process that it was meant for") {
  Host host({.arguments = {"bash", "-c", "ls / | wc -l; (true); exit 3"},
             .environment = {{"MEMSTAT_AT_EXIT", "1"}}});
  CHECK(host.finish().status == 3);
  CHECK(host.await_dump(1).process->trigger == Trigger::exit);
  CHECK(files_in(host.directory()).size() == 2);
}

TEST_CASE("MEMSTAT_LOG_LEVEL adds and removes messages") {
  CHECK_THAT(stderr_with({{"MEMSTAT_OUTPUT", "dump"}, {"MEMSTAT_LOG_LEVEL", "info"}}),
             contains("dump.txt and .json\n"));
  CHECK(stderr_with({{"MEMSTAT_OUTPUT", "missing/dump"}, {"MEMSTAT_LOG_LEVEL", "error"}}).empty());
}

TEST_CASE("a bad setting gets one warning that names it, and the default") {
  for (const char* variable :
       {"MEMSTAT_PRINT", "MEMSTAT_SCALE", "MEMSTAT_SIGNAL", "MEMSTAT_AT_EXIT", "MEMSTAT_LOG_LEVEL"}) {
    Host host(scenario({"keep_a_block"}, {{variable, "furlongs"}}));
    host.await_line("kept");
    const std::string warning = host.err();
    CHECK_THAT(warning, contains("memstat: warning: " + std::string(variable) + "=furlongs: expected "));
    CHECK(std::ranges::count(warning, '\n') == 1);
    host.dump();
    CHECK_THAT(finish_cleanly(host).err, contains("Program (reserved=3072KB"));
    CHECK(files_in(host.directory()).size() == 2);
    // Children do not repeat it.
    CHECK(run(with_shim({.arguments = {"bash", "-c", "ls | cat"}, .environment = {{variable, "furlongs"}}}))
              .err == warning);
  }
}

TEST_CASE("a misspelt setting gets a warning, and a variable of the user's own gets none") {
  CHECK(stderr_with({{"MEMSTAT_PRINT", "0"}, {"MEMSTAT_INTERVALL", "60s"}}) ==
        "memstat: warning: MEMSTAT_INTERVALL is not a setting; did you mean MEMSTAT_INTERVAL?\n");
  CHECK(stderr_with(
            {{"MEMSTAT_PRINT", "0"}, {"MEMSTAT_VERSION", "1"}, {"MEMSTAT_DIR", "/"}, {"MEMSTAT_HOME", "/"}})
            .empty());
}

TEST_CASE("a dump that cannot be written gives one warning and no file") {
  struct Case {
    const char* scenario;
    const char* output;
    const char* cause;
  };
  for (const Case& each : {Case{"idle", "missing/dump", "No such file or directory"},
                           {"be_unprivileged", "read-only/dump", "Permission denied"},
                           {"limit_file_size", "dump", "File too large"},
                           {"use_all_descriptors", "dump",
                            on_musl() ? "No file descriptors available" : "Too many open files"}}) {
    CAPTURE(each.scenario);
    Host host(scenario({each.scenario}, {{"MEMSTAT_OUTPUT", each.output}}));
    const fs::path read_only = host.directory() / "read-only";
    fs::create_directory(read_only);
    fs::permissions(read_only, fs::perms::owner_read | fs::perms::owner_exec);
    const std::string err = signal_once(host, "idle").err;
    CHECK(err == "memstat: warning: cannot write " + (host.directory() / each.output).string() +
                     ".json: " + each.cause + "\n");
    CHECK(files_in(host.directory()) == Names{"read-only"});
    CHECK(files_in(read_only).empty());
  }
}

}  // namespace memstat::test
