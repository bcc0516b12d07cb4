#include "analyzer/read/text_reader.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <algorithm>
#include <sstream>

#include "analyzer/compare/comparison.hpp"
#include "analyzer/error.hpp"
#include "analyzer/read/json_reader.hpp"
#include "report/categories.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

Snapshot read(const std::string& text) {
  return read_text(text, "in.txt").snapshot;
}

// Nothing where the text is refused.
std::optional<Snapshot> try_read(const std::string& text) {
  try {
    return read(text);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

std::string around_lines(const std::string& text, const std::string& prefix, const std::string& suffix = "") {
  return prefix + replaced(text, "\n", suffix + "\n" + prefix);
}

std::string collapsed(std::string text) {
  text.erase(std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
             text.end());
  return replaced(replaced(text, "\n ", "\n"), "\n\n", "\n");
}

std::int64_t any_up_to(std::int64_t most) {
  return *rc::gen::inRange<std::int64_t>(0, most + 1);
}

Blocks any_blocks() {
  const Bytes bytes = 1 + any_up_to(kGB);
  const Count count = 1 + any_up_to(100000);
  if (any_up_to(1) == 0) return {bytes, count, bytes, count};
  return {bytes, count, bytes + 1 + any_up_to(kGB), 1 + any_up_to(100000)};
}

Space any_space() {
  const Bytes committed_bytes = any_up_to(kGB);
  return {committed_bytes + 1 + any_up_to(1024 * kGB), committed_bytes, committed_bytes + any_up_to(kMB)};
}

std::vector<Frame> any_frames() {
  const std::vector<Frame> kinds = {
      {.function = "std::map<int, char const*>::operator[](int const&) [clone .cold]", .offset = 0x2a},
      {.function = "deflateInit2_", .offset = 0x10, .library = "libz.so.1"},
      {.offset = 0x2040, .library = "libstdc++.so.6", .build_id = "1f95d549"},
      {}};
  std::vector<Frame> frames(any_up_to(4));
  for (Frame& frame : frames) {
    frame = *rc::gen::elementOf(kinds);
    frame.address = any_up_to(std::int64_t{1} << 47);
  }
  return frames;
}

Category any_category(std::string_view name) {
  Category category{.name = std::string(name), .malloc = any_blocks()};
  if (any_up_to(1) == 0) category.arena = any_blocks();
  if (any_up_to(1) == 0) category.mmap = any_space();
  if (name == "Thread") {
    category.stack = any_space();
    category.threads = any_up_to(5000);
  }
  if (name == "Class") {
    category.classes = {any_up_to(9000), any_up_to(9000), any_up_to(9000)};
    category.metadata = {any_up_to(kGB), any_up_to(kGB), any_up_to(kGB), any_up_to(kGB), any_up_to(kGB)};
  }
  const Bytes block_bytes = category.malloc.bytes + category.arena.bytes;
  category.reserved_bytes = block_bytes + category.mmap.reserved_bytes + category.stack.reserved_bytes;
  category.committed_bytes = block_bytes + category.mmap.committed_bytes + category.stack.committed_bytes;
  return category;
}

// With all that the text holds exactly.
Snapshot any_snapshot() {
  Snapshot snapshot{.total_malloc = Blocks{any_up_to(kGB), any_up_to(kMB), any_up_to(kGB)}};
  for (std::string_view name : {"Java Heap", "Class", "Thread", "Native Memory Tracking", "Zlib", "Memstat",
                                "Lib stdc++", "Lib a name that is wider than the column"}) {
    if (name != "Memstat" && any_up_to(2) == 0) continue;
    const Category& category = snapshot.categories.emplace_back(any_category(name));
    snapshot.total.reserved_bytes += category.reserved_bytes;
    snapshot.total.committed_bytes += category.committed_bytes;
    snapshot.sites.push_back({.category = category.name, .frames = any_frames(), .malloc = any_blocks()});
  }
  const auto start = static_cast<std::uint64_t>(any_up_to(kGB));
  snapshot.sites.push_back(
      {.category = "Java Heap", .frames = any_frames(), .mmap = Space{9000, any_up_to(9000)}});
  snapshot.regions = {
      {{start, start + 9000}, "Java Heap", any_frames(), {{start + 1, start + 2 + any_up_to(99)}}}};
  return snapshot;
}

}  // namespace

TEST_CASE("reader: what is written is read back the same") {
  CHECK(rc::check([] {
    const Snapshot snapshot = any_snapshot();
    RC_ASSERT(json_of(read(text_of(snapshot, {1, Level::detail}))) == json_of(snapshot));
    RC_ASSERT(read_json(json_of(snapshot)) == snapshot);
  }));
}

TEST_CASE("reader: a report against itself shows no change, at any scale") {
  CHECK(rc::check([] {
    const Snapshot snapshot = any_snapshot();
    const Report text =
        read_text(text_of(snapshot, {*rc::gen::element<Bytes>(1, kKB, kMB), Level::detail}), "text");
    RC_ASSERT(!text.snapshot.incomplete);
    for (const Report& other : {text, Report{.snapshot = snapshot}}) {
      const Comparison comparison = Comparer(other).with(text);
      RC_ASSERT(comparison.before.total == comparison.after.total);
      for (const CategoryChange& change : comparison.categories) {
        RC_ASSERT(change.growth_bytes() == 0);
      }
    }
    for (const SiteChange& site : Comparer(text).with(text).sites) {
      RC_ASSERT(site.before == site.after);
    }
  }));
}

TEST_CASE("reader: our own sections give the process and the compiler's tables") {
  const Snapshot written = example_snapshot();
  const std::string prefix = GENERATE("", "web-1  | 12:00:01 ");
  const Snapshot snapshot = read(around_lines(text_of(written), prefix));
  CHECK_FALSE(snapshot.incomplete);
  CHECK(snapshot.process == written.process);
  CHECK(snapshot.notes == written.notes);
  CHECK(snapshot.compiler_totals == written.compiler_totals);
  CHECK(snapshot.resident.rss_bytes == 70 * kMB);
  CHECK(snapshot.resident.unexplained_bytes == -kMB);
  CHECK(snapshot.compiler_queues.at(0).total_added == 14);
  CHECK(snapshot.running_compilations.at(0).arena_bytes == kMB);
  Compilation expected = written.compilations[0];
  expected.thread.clear();
  expected.thread_id = 0;
  CHECK(snapshot.compilations == std::vector{expected});
  CHECK(read(text_of(example_snapshot(kAwkwardName), {kKB, Level::detail})).categories == written.categories);
}

TEST_CASE("reader: the JVM's figures are read from each kind of report") {
  const Snapshot summary = read(nmt_fixture("jdk21/summary-after.txt"));
  CHECK(summary.source == Source::nmt);
  CHECK(summary.total.committed_bytes == 153808 * kKB);
  CHECK(category(summary, "Thread").threads == 39);
  CHECK(category(summary, "Thread").stack == Space{39936 * kKB, 2896 * kKB, 2896 * kKB});
  CHECK(category(summary, "Compiler").arena == Blocks{164 * kKB, 4, 5417 * kKB, 12});
  CHECK(category(summary, "Class").class_space == MetaspaceUsage{kGB, 704 * kKB, 193 * kKB, {}, 511 * kKB});

  CHECK(category(read(nmt_fixture("jdk21/summary-after-bytes.txt")), "Other").committed_bytes == 16 * kMB);
  CHECK(category(read(nmt_fixture("jdk21/summary-after-mb.txt")), "Other").committed_bytes == 16 * kMB);
  CHECK(category(read(nmt_fixture("jdk11/exit-report.txt")), "Other").malloc == Blocks{16 * kMB, 16});
  CHECK(category(read(nmt_fixture("jdk25/hs-err-section.txt")), "Other").malloc ==
        Blocks{16 * kMB, 16, 16 * kMB, 16});

  const Snapshot detail = read(nmt_fixture("jdk08/detail.txt"));
  CHECK(detail.sites.at(0) == Site{"Internal", {{0x7fe037b1a2ea}, {0x7fe021017ee7}}, Blocks{16 * kMB, 16}});
  CHECK(detail.regions.at(0).category == "Java Heap");
  CHECK(detail.regions.at(0).committed.size() == 2);

  const Report diff = read_text(nmt_fixture("jdk21/detail-diff.txt"), "diff");
  CHECK(diff.snapshot.sites.at(0).category == "Thread");
  CHECK(diff.baseline.value_or(Snapshot()).sites.at(0).malloc == Blocks{0, 3});
}

TEST_CASE("reader: logs and tickets do not change a report") {
  const std::string name = GENERATE("jdk08/detail.txt", "jdk21/detail-diff.txt",
                                    "jdk21/summary-after-bytes.txt", "jdk25/summary-after.txt");
  const std::string text = nmt_fixture(name);
  const std::string bare = replaced(collapsed(text), "\n- ", "\n");
  const std::vector<std::string> forms = {
      around_lines(text, "2026-01-31T23:59:07.123Z stdout F "),
      around_lines(text, "Jan 31 23:59:07 web java[42]: "),
      around_lines(text, "12:00:01.5 [pool-1 (main)] INFO  c.e.App - "),
      around_lines(text, "\x1b[36mweb-1  |\x1b[0m \x1b[1m", "\x1b[0m"),
      around_lines(text, "> > ", "\r"),
      around_lines(text, "    \"", "\\n\" +"),
      around_lines(text, R"({"log":")", R"(\n","stream":"stdout"})"),
      around_lines(text, "", "   <--- Java Heap (see 2 - above)"),
      replaced(replaced(text, "\n", "\\n"), "=", "\\u003d"),
      replaced(replaced(text, " ", "&nbsp;"), "\n", "<br>"),
      replaced(text, " ", "\u00a0"),
      replaced(text, "\n", "\r"),
      replaced(text, "\n", "#012"),
      replaced(text, "\n", "\n\n"),
      replaced(collapsed(text), "\n", " "),
      bare,
      around_lines(bare, "2026-01-31 23:59:07 INFO stdout "),
      "Total: 3 tests\n(thread #1)\n```\n" + text + "```\nDetails: (thread #2) runs [0x00007f0000001000]\n",
  };
  const Snapshot expected = read(text);
  REQUIRE_FALSE(expected.incomplete);
  for (std::size_t form = 0; form < forms.size(); ++form) {
    CAPTURE(name, form);
    CHECK(read(forms[form]) == expected);
  }
}

TEST_CASE("reader: a cut at any byte is noticed, or costs under 10KB") {
  const std::string name =
      GENERATE("jdk08/summary-after.txt", "jdk21/summary-after-bytes.txt", "jdk25/summary-diff.txt");
  const std::string text = nmt_fixture(name);
  const Snapshot whole = read(text);
  for (std::size_t size = 0; size < text.size(); ++size) {
    const std::optional<Snapshot> cut = try_read(text.substr(0, size));
    if (!cut) continue;
    CAPTURE(name, size);
    REQUIRE(cut->total == whole.total);
    for (const Category& expected : whole.categories) {
      const Category found = category(*cut, expected.name);
      const bool may_be_lost = found.name.empty() || found.reserved_bytes == 0;
      if (may_be_lost && (cut->incomplete || expected.committed_bytes < 10 * kKB)) continue;
      if (found.committed_bytes != expected.committed_bytes) FAIL(expected.name);
    }
  }
}

TEST_CASE("reader: a cut among the call sites or our sections is noticed") {
  const std::string ours = text_of(example_snapshot());
  const std::size_t end = ours.rfind(kEndOfReport) + kEndOfReport.size();
  for (std::size_t size = ours.find("memstat report") + 15; size < end; size += 7) {
    REQUIRE(read(ours.substr(0, size)).incomplete);
  }
  const std::string detail = nmt_fixture("jdk08/detail.txt");
  for (std::size_t size = detail.find("Virtual memory map:") + 19; size < detail.rfind("Type=");
       size += 211) {
    CAPTURE(size);
    REQUIRE(read(detail.substr(0, size)).incomplete);
  }
}

TEST_CASE("reader: what NMT never prints is refused with its line") {
  const std::string text = nmt_fixture("jdk21/summary-after.txt");
  const auto [amount, cause] = GENERATE(table<std::string, std::string>({
      {"67,584KB", "a number has a separator"},
      {"67.584KB", "a number has a separator"},
      {"18014398509481983KB", "a number is too large"},
  }));
  CHECK_THROWS_WITH(read(replaced(text, "67584KB", amount)), contains("in.txt: line 11: " + cause));
  for (const char* cut_unit : {"67584K", "67584"}) {
    const Snapshot snapshot = read(replaced(text, "67584KB", cut_unit));
    CHECK(snapshot.incomplete);
    CHECK(category(snapshot, "Java Heap").committed_bytes == 0);
  }
}

TEST_CASE("reader: a report past the limits is refused") {
  std::string categories = "Total: reserved=0, committed=0\n";
  std::string frames = categories + "Virtual memory map:\nDetails:\n";
  for (int index = 0; index < 5000; ++index) {
    categories += fmt::format("- Lib {} (reserved=0, committed=0)\n", index);
    frames += "[0x00007f0000001000]\n";
  }
  CHECK_THROWS_WITH(read(categories), contains("line 4098: more than 4096 categories"));
  CHECK_THROWS_WITH(read(frames), contains("line 1028: a stack of more than 1024 frames"));
}

TEST_CASE("reader: every generated report is whole") {
  const auto folder = shared_sample("nmt/generated");
  if (!folder) return;
  for (const fs::path& path : fs::recursive_directory_iterator(*folder)) {
    const std::string name = path.filename();
    if (path.extension() != ".txt" || name == "README.txt" || name == "version.txt") continue;
    CAPTURE(path);
    if (name.starts_with("reply")) {
      CHECK_THROWS_WITH(read(read_file(path)), contains("line 2: not a report but jcmd's reply"));
    } else {
      CHECK(read(read_file(path)).notes.empty());
    }
  }
}

TEST_CASE("reader: published reports give the values of their index") {
  const auto index = shared_sample("nmt/public/index.tsv");
  if (!index) return;
  const std::vector<std::string> rows = split(read_file(*index), '\n');
  REQUIRE(rows.size() > 1);
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const std::vector<std::string> cells = split(rows[row], '\t');
    CAPTURE(cells.at(0));
    const Snapshot snapshot = read(read_file(index->parent_path() / cells[0]));
    const bool whole = cells.at(2).starts_with("complete") || cells[2].starts_with("MB scale");
    CHECK(snapshot.incomplete == !whole);
    const auto check_kb = [](const std::string& expected, Bytes bytes) {
      if (expected != "-") CHECK(std::to_string(in_scale(bytes, kKB)) == expected);
    };
    check_kb(cells.at(3), snapshot.total.reserved_bytes);
    check_kb(cells.at(4), snapshot.total.committed_bytes);
    CHECK(std::to_string(snapshot.categories.size()) == cells.at(5));
    check_kb(cells.at(6), category(snapshot, "Thread").committed_bytes);
    CHECK(std::ranges::all_of(snapshot.categories, is_hotspot_category, &Category::name));
  }
}

}  // namespace memstat::test
