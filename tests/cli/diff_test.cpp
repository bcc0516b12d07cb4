// show, diff and budget, as users call them.
#include <algorithm>

#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

// Two dumps, between which Zlib grew by 12 MB at `function`, and a compilation by 31 MB.
class Dumps {
 public:
  explicit Dumps(const std::string& function = "deflateInit2_") {
    Snapshot snapshot = example_snapshot();
    write("before", snapshot);
    add_blocks(snapshot, "Zlib", function, 12 * kMB, 250);
    snapshot.compilations[0].peak_arena_bytes = 40 * kMB;
    write("after", snapshot);
  }

  void write(const std::string& name, const Snapshot& snapshot) const {
    write_file(folder_ / (name + ".txt"), text_of(snapshot));
    write_file(folder_ / (name + ".json"), json_of(snapshot));
  }
  fs::path operator/(const std::string& name) const { return folder_ / name; }

  Outcome memstat(Arguments arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), memstat_path());
    return run({.arguments = arguments, .directory = folder_.path()}, input);
  }
  Outcome diff(Arguments flags) const {
    flags.insert(flags.begin(), {"diff", "before.txt", "after.txt"});
    return memstat(flags);
  }

 private:
  TempDir folder_;
};

// What another program's parser makes of the output.
std::string parsed(const Arguments& parser, const Outcome& outcome) {
  const Outcome result = run({.arguments = parser}, outcome.out);
  CHECK(result.err.empty());
  return result.out;
}

}  // namespace

TEST_CASE("diff: the layout is NMT's, and a failed limit names its sites") {
  const Dumps dumps;
  const Outcome over = dumps.diff({"--max-growth", "Zlib=10MB", "--max-growth", "Total=20%"});
  CHECK(over.status == 1);
  CHECK(over.err.empty());
  CHECK_THAT(over.out,
             contains("-                      Zlib (reserved=36864KB +12288KB, committed=36864KB +12288KB)\n"
                      "                            (malloc=36864KB +12288KB #750 +250)\n"));
  CHECK_THAT(over.out,
             contains("FAIL Zlib: committed grew by 12.0MB (24.0MB to 36.0MB), 2.0MB over the limit"));
  CHECK_THAT(over.out, contains("+12.0MB    +250  12.0MB  Zlib: deflateInit2_ in libapp.so"));
  CHECK_THAT(over.out, contains("9.0MB  40.0MB  +31.0MB  C2 App::example(I)V"));
  CHECK(over.out.ends_with("Over budget: 1 of 2 limits exceeded\n"));

  CHECK(dumps.diff({}).status == 0);
  CHECK(
      dumps.memstat({"diff", "--max-growth", "Zlib=12m", "before.json", "-"}, read_file(dumps / "after.txt"))
          .status == 0);
  CHECK_THAT(dumps.diff({"--max-growth", "Mapped Files=0"}).out, contains("Neither report has Mapped Files"));
  CHECK_THAT(dumps.diff({"--level", "detail"}).out,
             contains("]deflateInit2_+0x0 in libapp.so\n                             (malloc=12288KB "
                      "type=Zlib +12288KB #250 +250)\n"));
}

TEST_CASE("diff: a .json is used only if it is the same dump as the .txt") {
  const Dumps dumps;
  fs::copy_file(dumps / "before.json", dumps / "after.json", fs::copy_options::overwrite_existing);
  const Outcome outcome = dumps.diff({"--max-growth", "Zlib=10MB"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains("Call sites are left out: only before.txt lists them"));
}

TEST_CASE("diff: one file is enough for the JVM's diff, or for absolute limits") {
  const Dumps dumps;
  const Outcome outcome =
      dumps.memstat({"diff", nmt_fixture_path("jdk21/detail-diff.txt"), "--max-growth", "Other=15MB"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.out, contains("+16.0MB     +16  16.0MB  Other: Unsafe_AllocateMemory0\n"));

  const Outcome learnt = dumps.memstat({"budget", "before.txt", "before.json"});
  CHECK_THAT(learnt.err, contains("1 run shows little of the noise"));
  CHECK(dumps.memstat({"diff", "before.txt", "--budget", "-"}, learnt.out).status == 0);
  CHECK(dumps.memstat({"diff", "after.txt", "--budget", "-"}, learnt.out).status == 1);
}

TEST_CASE("diff: one of several reports is chosen with a number") {
  const Dumps dumps;
  write_file(dumps / "app.log",
             nmt_fixture("jdk17/summary-before.txt") + nmt_fixture("jdk17/summary-after.txt"));
  const Outcome unchosen = dumps.memstat({"show", "app.log"});
  CHECK(unchosen.status == 2);
  CHECK_THAT(unchosen.err, contains("holds 2 reports, at lines 3, ") && contains("app.log#last"));
  CHECK(dumps.memstat({"diff", "app.log#1", "app.log#last", "--max-growth", "Other=1MB"}).status == 1);
  CHECK(dumps.memstat({"diff", "app.log#2", "app.log#1", "--max-growth", "Other=1MB"}).status == 0);
  CHECK_THAT(dumps.memstat({"show", "app.log#3"}).err, contains("there is no #3"));
}

TEST_CASE("diff: bad input gives status 2 and one line with the cause") {
  const Dumps dumps;
  write_file(dumps / "empty", "");
  write_file(dumps / "foreign", "hello\n");
  write_file(dumps / "off", nmt_fixture("jdk21/reply-nmt-off.txt"));
  write_file(dumps / "cut", nmt_fixture("jdk21/summary-after.txt").substr(0, 2000));
  write_file(dumps / "cut.json", read_file(dumps / "after.json").substr(0, 200));
  write_file(dumps / "huge", "");
  fs::resize_file(dumps / "huge", 2 * kGB);
  Snapshot marked = example_snapshot();
  marked.incomplete = true;
  dumps.write("marked", marked);
  Snapshot shell = example_snapshot();
  shell.process = {.pid = 7, .program = "sh"};
  dumps.write("shell", shell);
  fs::rename(dumps / "marked.json", dumps / "other.json");

  const std::vector<std::tuple<std::string, std::string, std::string>> cases = {
      {"absent", "Zlib=1m", "absent: No such file"},
      {".", "Zlib=1m", ".: Is a directory"},
      {"empty", "Zlib=1m", "empty: the file is empty"},
      {"foreign", "Zlib=1m", "foreign: holds no NMT report"},
      {memstat_path(), "Zlib=1m", "the file is binary"},
      {"huge", "Zlib=1m", "huge: larger than the limit of 1.0GB"},
      {"off", "Zlib=1m", "tracking is not enabled\"; start the JVM with -XX:NativeMemoryTracking=summary"},
      {"cut", "Zlib=1m", "cut: line 43: the categories add up to"},
      {"cut.json", "Zlib=1m", "cut.json: the JSON is cut off"},
      {"marked.txt", "Zlib=1m", "marked.txt: the dump is marked incomplete"},
      {"shell.txt", "Zlib=1m", "shell.txt: a dump of sh, which runs no JVM"},
      {"other.json", "Zlib=1m", "other.json: the dump is marked incomplete"},
      {"after.txt", "Zlip=1m",
       "--max-growth Zlip=1m: neither report has a category \"Zlip\"; did you mean \"Zlib\"?"},
      {"after.txt", "Heap=1m", "did you mean \"Java Heap\"?"},
      {"after.txt", "Zlib", "--max-growth Zlib: expected NAME=SIZE"},
      {"after.txt", "Zlib=-1MB", "is neither a size"},
  };
  for (const auto& [file, limit, cause] : cases) {
    const Outcome outcome = dumps.memstat({"diff", "before.txt", file, "--max-growth", limit});
    CHECK_THAT(outcome.err, contains(cause));
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK(std::ranges::count(outcome.err, '\n') == 1);
  }
  CHECK(dumps.diff({"--budget", ""}).status == 2);
  CHECK(dumps.memstat({"diff", "after.txt", "--max-growth", "Zlib=1m"}).status == 2);
  CHECK(dumps.memstat({"budget", "cut"}).status == 2);
}

TEST_CASE("diff: names stay text in every format") {
  const Dumps dumps(std::string(kAwkwardName) + "|[x](http://y)@z ]]> \xff\xef\xbf\xbf");
  const auto in_format = [&](const char* format) {
    Outcome outcome = dumps.diff({"--max-growth", "Zlib=1MB", "--level", "detail", "--format", format});
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.out, contains("script") && !contains("\x1b") && !contains("\n-  Fake"));
    return outcome;
  };
  in_format("text");
  in_format("table");
  CHECK_THAT(in_format("markdown").out,
             contains("&lt;/script&gt;") && contains("\\|\\[x\\](http:&#8203;//y)@&#8203;z"));
  if (find_program("xmllint")) {
    CHECK_THAT(parsed({"xmllint", "--xpath", "string(//testsuite[@failures=1]/testcase/failure)", "-"},
                      in_format("junit")),
               contains("Zlib: </script>\"a"));
  }
  if (find_program("jq")) {
    CHECK(
        parsed({"jq", "-c", "[.over_budget, .limits[0].value, .categories[0].name, .sites[0].change.blocks]"},
               in_format("json")) == "[true,12582912,\"Zlib\",250]\n");
  }
}

TEST_CASE("diff: the table is coloured on a terminal, unless NO_COLOR is set") {
  const Dumps dumps;
  CHECK_THAT(dumps.diff({"--format", "table"}).out, contains("+50.0%") && !contains("\x1b"));
  if (!find_program("script")) return;
  const auto on_terminal = [&](const char* no_color) {
    return run({.arguments = {"script", "-qec", "\"$MEMSTAT\" diff before.txt after.txt --format table",
                              "/dev/null"},
                .environment = {{"MEMSTAT", memstat_path()}, {"NO_COLOR", no_color}, {"TERM", "xterm"}},
                .directory = dumps / "."})
        .out;
  };
  CHECK_THAT(on_terminal(""), contains("\x1b[31m"));
  CHECK_THAT(on_terminal("1"), contains("+50.0%") && !contains("\x1b"));
}

TEST_CASE("show: a dump keeps all its tables, from either file") {
  const Dumps dumps;
  const std::string text = read_file(dumps / "before.txt");
  REQUIRE_THAT(text,
               contains("largest compilations") && contains("compiler queues") && contains("heap regions"));
  CHECK(dumps.memstat({"show", "before.json"}).out == text);
  CHECK(dumps.memstat({"show", "before.txt"}).out == text);
  CHECK(dumps.memstat({"show", "-"}, text).out == text);
  CHECK(read_json(dumps.memstat({"show", "before.txt", "--format", "json"}).out) == example_snapshot());
}

TEST_CASE("show: the JVM's report is cleaned, and a cut one has a warning") {
  const std::string text = nmt_fixture("jdk21/summary-after-bytes.txt");
  const std::string clean = text.substr(text.find('\n') + 1);
  CHECK(run_memstat({"show", "-"}, "\xef\xbb\xbf" + replaced(text, "\n", "\r\n> ")).out == clean);
  std::string utf16 = "\xff\xfe";
  for (char character : text) {
    utf16 += {character, '\0'};
  }
  CHECK(run_memstat({"show", "-"}, utf16).out == clean);

  const Outcome cut = run_memstat({"show", "-"}, text.substr(text.find("Java Heap") - 18));
  CHECK(cut.status == 0);
  CHECK_THAT(cut.out, contains("Other (reserved=16777216,"));
  CHECK_THAT(cut.err, contains("warning: standard input: line 1: the report starts after its Total line"));
  // Its output must not pass for a whole report.
  CHECK(run_memstat({"budget", "-"}, cut.out).status == 2);
}

}  // namespace memstat::test
