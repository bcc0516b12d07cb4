// `memstat dump`, `memstat top` and the metrics file, on a host that leaks on request.
#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <list>
#include <regex>

#include "analyzer/live/top_table.hpp"
#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

fs::path leaker_path() {
  return build_dir() / "tests/cli/leaker";
}

// Leaks 8 MB in the category Program for each line that it reads.
class Leaker : public Process {
 public:
  explicit Leaker(Variables settings = {}, const fs::path& library = shim_path())
      : Process({.arguments = {leaker_path()}, .environment = with_preload(std::move(settings), library)}) {
    await_line("ready");
  }

  std::string id() const { return std::to_string(pid()); }

  void leak() {
    send();
    await_line("ready");
  }

  bool holds_an_answer() const {
    std::error_code closed;
    return std::ranges::any_of(fs::directory_iterator("/proc/" + id() + "/fd"), [&](const fs::path& link) {
      return fs::read_symlink(link, closed).string().starts_with("/memfd:");
    });
  }

  void check_untouched() {
    await("the release of its answers", [&] { return !holds_an_answer(); });
    Outcome outcome = finish();
    CHECK(outcome.status == 0);
    CHECK(outcome.err.empty());
    CHECK(fs::is_empty(directory()));
  }

 private:
  static Variables with_preload(Variables settings, const fs::path& library) {
    settings["LD_PRELOAD"] = library;
    return settings;
  }
};

class Terminal {
 public:
  Terminal() { REQUIRE(unlockpt(descriptor_) == 0); }
  ~Terminal() { close(descriptor_); }

  std::string path() const { return ptsname(descriptor_); }
  void press(char key) const { REQUIRE(write(descriptor_, &key, 1) == 1); }

  bool echoes() const {
    termios mode{};
    return tcgetattr(descriptor_, &mode) == 0 && (mode.c_lflag & (ECHO | ICANON)) == (ECHO | ICANON);
  }

  const std::string& shown() {
    char piece[4096];
    for (ssize_t size = 0; (size = read(descriptor_, piece, sizeof piece)) > 0;) {
      shown_.append(piece, size);
    }
    return shown_;
  }

 private:
  int descriptor_ = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  std::string shown_;
};

// `memstat top` on a terminal of its own.
class TopOnTerminal : public Terminal {
 public:
  explicit TopOnTerminal(const Leaker& host)
      : top_({.arguments = {"sh", "-c", R"(exec "$0" top "$1" --interval 20ms <>"$2" >&0)", memstat_path(),
                            host.id(), path()},
              .environment = {{"TERM", "xterm"}}}) {
    await("by current");
    REQUIRE_FALSE(echoes());
  }

  Process& process() { return top_; }

  void await(const std::string& text) {
    top_.await(text, [&] { return shown().find(text) != std::string::npos; });
  }

  Outcome finish_restored() {
    await("\x1b[?25h\x1b[?1049l");
    Outcome outcome = top_.finish();
    CHECK(echoes());
    return outcome;
  }

 private:
  Process top_;
};

Bytes program_bytes(const std::string& json) {
  Snapshot snapshot = read_json(json);
  auto program = std::ranges::find(snapshot.categories, "Program", &Category::name);
  return program == snapshot.categories.end() ? 0 : program->malloc.bytes;
}

std::string squeezed(std::string line) {
  line.erase(std::unique(line.begin(), line.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
             line.end());
  return line;
}

}  // namespace

TEST_CASE("dump: --no-save prints the report and leaves nothing behind") {
  Leaker host;
  Bytes before = program_bytes(run_memstat({"dump", "--no-save", host.id(), "--format", "json"}).out);
  host.leak();
  CHECK(program_bytes(run_memstat({"dump", "--no-save", host.id(), "--format", "json"}).out) ==
        before + 8 * kMB);
  CHECK_THAT(run_memstat({"dump", "--no-save", host.id()}).out,
             contains("Program (reserved=8192KB") && !contains("Details:"));
  CHECK_THAT(run_memstat({"dump", "--no-save", host.id(), "--level", "detail"}).out,
             contains("(malloc=8192KB type=Program #1)"));
  host.check_untouched();
}

TEST_CASE("dump: follows the process's own signal, level and scale") {
  TempDir folder;
  fs::copy(shim_path(), folder / "renamed.so");
  Leaker host(
      {{"MEMSTAT_SIGNAL", GENERATE("USR1", "RTMIN+3")}, {"MEMSTAT_LEVEL", "detail"}, {"MEMSTAT_SCALE", "MB"}},
      folder / "renamed.so");
  host.leak();
  CHECK_THAT(run_memstat({"dump", "--no-save", host.id()}).out, contains("(malloc=8MB type=Program #1)"));
  host.check_untouched();
}

TEST_CASE("dump: writes the two files, and numbers only those") {
  Leaker host(Variables{{"MEMSTAT_OUTPUT", "d.%n"}});
  REQUIRE(run_memstat({"dump", host.id(), "--no-save"}).status == 0);
  Outcome saved = run_memstat({"dump", host.id()});
  CHECK(saved.out == read_file(host.directory() / "d.1.txt"));
  CHECK(fs::exists(host.directory() / "d.1.json"));
  CHECK_THAT(run_memstat({"dump", host.id(), "--level", "detail"}).out, contains("] reserved "));
}

TEST_CASE("dump: a process that does not listen gets no signal") {
  auto [library, cause] = GENERATE(table<std::string, std::string>(
      {{"", "libmemstat.so is not loaded"}, {shim_path(), "MEMSTAT_SIGNAL is none"}}));
  Leaker host(Variables{{"MEMSTAT_SIGNAL", "none"}}, library);
  for (const char* command : {"dump", "top"}) {
    Outcome outcome = run_memstat({command, host.id()});
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, contains(cause));
  }
  host.check_untouched();
  CHECK_THAT(run_memstat({"dump", host.id()}).err, contains("no such process"));
}

TEST_CASE("dump: gives up on a stopped process, and says why") {
  Leaker host;
  host.signal(SIGSTOP);
  host.await("its stop",
             [&] { return read_file("/proc/" + host.id() + "/stat").find(") T ") != std::string::npos; });
  Outcome outcome = run_memstat({"dump", host.id(), "--timeout", "100ms"});
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains("no answer in 100ms: it is stopped"));
  host.signal(SIGCONT);
  CHECK(run_memstat({"dump", host.id()}).status == 0);
}

TEST_CASE("dump: shows a long wait on a terminal, and nowhere else") {
  Leaker host;
  host.signal(SIGSTOP);
  host.await("its stop",
             [&] { return read_file("/proc/" + host.id() + "/stat").find(") T ") != std::string::npos; });
  Terminal terminal;
  Process piped({.arguments = {memstat_path(), "dump", host.id()}, .environment = {{"TERM", "xterm"}}});
  Process watched(
      {.arguments = {"sh", "-c", R"(exec "$0" dump "$1" 2>"$2")", memstat_path(), host.id(), terminal.path()},
       .environment = {{"TERM", "xterm"}}});
  watched.await("its progress", [&] { return terminal.shown().find("for a dump, ") != std::string::npos; });
  host.signal(SIGCONT);
  watched.await("its line to be erased", [&] { return terminal.shown().ends_with("s\r\x1b[K"); });
  CHECK_THAT(watched.finish().out, contains("End of memstat report.") && !contains("\x1b"));
  CHECK(piped.finish().err.empty());
}

TEST_CASE("dump: several at once each get their answer") {
  Leaker host;
  std::list<Process> dumps;
  for (int count = 0; count < 6; ++count) {
    dumps.emplace_back(Command{.arguments = {memstat_path(), "dump", host.id()}});
  }
  for (Process& dump : dumps) {
    CHECK_THAT(dump.finish().out, contains("End of memstat report."));
  }
}

TEST_CASE("dump: reaches into other mount and pid namespaces") {
  Arguments unshare = {"unshare",
                       "--map-root-user",
                       "--mount",
                       "--pid",
                       "--kill-child",
                       "sh",
                       "-c",
                       R"(mount -t tmpfs -o ro none . && cd "$PWD" && exec "$@")",
                       "sh"};
  Arguments probe = unshare;
  probe.emplace_back("true");
  if (run({.arguments = probe}).status != 0) return skip("this user cannot make namespaces");

  unshare.insert(unshare.end(), {memstat_path(), "run", "--", leaker_path()});
  Process outer({.arguments = unshare});
  outer.await_line("ready");
  std::string id = std::to_string(outer.pid());
  std::string inner = std::to_string(std::stoi(read_file("/proc/" + id + "/task/" + id + "/children")));
  CHECK_THAT(run_memstat({"dump", inner}).out, contains("memstat report of leaker, pid 1 on"));
}

TEST_CASE("top: prints plain tables into a pipe, and leaves nothing") {
  Leaker host;
  Process top({.arguments = {memstat_path(), "top", host.id(), "--interval", "20ms", "--sort", "growth"}});
  top.await_line("Total");
  host.leak();
  top.await("its resident size",
            [&] { return std::regex_search(squeezed(top.out()), std::regex(R"(\+8\.0MB 1 \d)")); });
  top.await("the growth", [&] {
    return squeezed(top.out()).find("Program 8.0MB 8.0MB 0B/s +8.0MB 1 ") != std::string::npos;
  });
  top.signal(SIGINT);
  Outcome outcome = top.finish();
  CHECK(outcome.status == 128 + SIGINT);
  CHECK_THAT(outcome.out, !contains("\x1b"));
  CHECK(run_memstat({"top", host.id(), "--count", "2", "--interval", "0.01"}).status == 0);
  host.check_untouched();
}

TEST_CASE("top: the terminal is restored, however it ends") {
  Leaker host;
  TopOnTerminal top(host);
  SECTION("by its key") {
    top.press('r');
    top.await("by rate");
    top.press('q');
    CHECK(top.finish_restored().status == 0);
  }
  SECTION("by a signal") {
    top.process().signal(SIGTERM);
    CHECK(top.finish_restored().status == 128 + SIGTERM);
  }
  SECTION("with the process") {
    host.signal(SIGKILL);
    Outcome outcome = top.finish_restored();
    CHECK(outcome.status == 0);
    CHECK(outcome.err == "memstat: process " + host.id() + " has ended\n");
  }
}

TEST_CASE("top: rates, growth and order follow the samples") {
  Snapshot snapshot = example_snapshot();
  TopTable table;
  table.add_sample(snapshot);
  snapshot.process.value().time_ns += 2'000'000'000;
  snapshot.resident.rows.clear();
  snapshot.categories[2].committed_bytes += 10 * kMB;
  snapshot.categories[1].name = "New\x1b[2J";
  table.add_sample(snapshot);

  CHECK(squeezed(table.rows("current").at(2)) == "Java Heap 64.0MB 64.0MB 0B/s 0B 0 60.0MB");
  std::vector<std::string> by_rate = table.rows("rate");
  CHECK(squeezed(by_rate.at(2)) == "Zlib 34.0MB 34.0MB +5.0MB/s +10.0MB 500 -");
  CHECK(squeezed(by_rate.at(3)) == "New\\x1b[2J 2.0MB 2.0MB +1.0MB/s +2.0MB 3 -");
  CHECK(squeezed(by_rate.back()) == "Thread 0B 2.0MB -1.0MB/s -2.0MB 0 -");
  CHECK(squeezed(by_rate.at(1)).ends_with(" 70.0MB"));
  CHECK_THAT(table.summary().back(), contains("cgroup 80.0MB of 100.0MB (80%)"));
}

TEST_CASE("metrics: node_exporter serves the files of two live processes") {
  TempDir folder;
  Leaker orders(
      {{"MEMSTAT_PROMETHEUS", folder / "orders.prom"}, {"MEMSTAT_INTERVAL", "50ms"}, {"MEMSTAT_KEEP", "1"}});
  Leaker billing(Variables{{"MEMSTAT_PROMETHEUS", folder / "billing.prom"}});
  const std::string leaked = "memstat_committed_bytes{category=\"Program\",process=\"orders\"} ";
  orders.leak();
  orders.await("its metrics", [&] {
    return fs::exists(folder / "orders.prom") &&
           read_file(folder / "orders.prom").find(leaked + "8388608\n") != std::string::npos;
  });
  billing.await("its metrics", [&] { return fs::exists(folder / "billing.prom"); });

  auto exporter = find_program("prometheus-node-exporter");
  auto curl = find_program("curl");
  if (exporter && curl) {
    Process server(
        {.arguments = {"sh", "-c", R"(exec "$0" "$@" 2>&1)", *exporter, "--web.listen-address=127.0.0.1:0",
                       "--collector.disable-defaults", "--collector.textfile",
                       "--collector.textfile.directory=" + folder.path().string()}});
    std::string line;
    while (line.find("Listening on") == std::string::npos) {
      line = server.await_line("");
    }
    std::string url = "http://" + line.substr(line.find("127.0.0.1:")) + "/metrics";
    CHECK_THAT(run({.arguments = {*curl, "--silent", "--noproxy", "*", url}}).out,
               contains(leaked + "8.388608e+06\n") &&
                   contains("memstat_resident_bytes{process=\"billing\"} ") &&
                   contains("node_textfile_scrape_error 0\n"));
    CHECK_THAT(server.out(), !contains("error"));
  }
  billing.check_untouched();
  CHECK(orders.finish().status == 0);
  CHECK(fs::is_empty(folder.path()));
}

TEST_CASE("metrics: a file that cannot be written gets one warning") {
  Leaker host(
      {{"MEMSTAT_PROMETHEUS", "later/app.prom"}, {"MEMSTAT_INTERVAL", "20ms"}, {"MEMSTAT_OUTPUT", "d.%n"}});
  host.await("several intervals", [&] { return fs::exists(host.directory() / "d.5.txt"); });
  fs::create_directory(host.directory() / "later");
  host.await("its metrics", [&] { return fs::exists(host.directory() / "later/app.prom"); });
  std::string log = host.finish().err;
  CHECK_THAT(log, contains("later/app.prom: No such file"));
  CHECK(std::ranges::count(log, '\n') == 1);
}

}  // namespace memstat::test
