// Reports as people paste them: each is read right or marked, and never silently wrong.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <random>
#include <sstream>

#include "analyzer/error.hpp"
#include "analyzer/read/text_reader.hpp"
#include "report/categories.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

using Lines = std::vector<std::string>;

Lines split(const std::string& text, char separator = '\n') {
  Lines parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

std::string joined(const Lines& lines, std::string_view separator = "\n") {
  return fmt::format("{}\n", fmt::join(lines, separator));
}

fs::path pasted(const std::string& name) {
  return source_dir() / "tests/fixtures/pasted" / name;
}

// Why the text cannot pass a gate. Empty where it can.
std::string complaint_about(const std::string& text) {
  try {
    const Report report = read_text(text, "in.txt");
    return report.snapshot.incomplete || !report.adds_up ? report.snapshot.notes.back().reason : "";
  } catch (const InputError& error) {
    return error.what();
  }
}

class Mangler {
 public:
  explicit Mangler(unsigned seed) : random_(seed) {}

  // Loses nothing.
  std::string decorate(const std::string& text) {
    Lines lines = split(text);
    if (one_in(3)) mark_lines(lines);
    if (one_in(4)) mark_numbers(lines);
    if (one_in(4)) change_case(lines);
    if (one_in(4)) lines = split(replaced(replaced(joined(lines), "KB", " KB"), "d=", "d = "));
    if (one_in(3)) collapse(lines);
    if (one_in(5)) lines = {std::string(trim(joined(lines, " ")))};
    const bool wraps_first = one_in(2);
    if (wraps_first) lines = wrapped(lines);
    const std::string prefix = any_of({"", "", "> ", "[pod/a] ", "2026-03-03T10:15:{:02}.1Z stdout F ",
                                       "10:15:{:02} [main] INFO  c.e.App - "});
    for (std::string& line : lines) {
      line.insert(0, fmt::format(fmt::runtime(prefix), below(60)));
    }
    // A terminal is wider than a prefix and the first word.
    if (!wraps_first && one_in(2)) lines = wrapped(lines, prefix.size() + 30);
    return joined(lines, any_of({"\n", "\n", "\r\n"}));
  }

  std::string damage(const std::string& text) {
    Lines lines = split(text);
    const std::size_t line = below(lines.size());
    switch (below(6)) {
      case 0:
        return text.substr(0, below(text.size()));
      case 1:
        return text.substr(below(text.size()));
      case 2:
        lines[line].resize(below(lines[line].size() + 1));
        return joined(lines);
      case 3:
        lines.insert(lines.begin() + static_cast<std::ptrdiff_t>(line),
                     "10:15:01 INFO Served 200 (thread #7)");
        return joined(lines);
      default:
        const auto first = lines.begin() + static_cast<std::ptrdiff_t>(line);
        lines.erase(first, first + static_cast<std::ptrdiff_t>(std::min(1 + below(3), lines.size() - line)));
        return joined(lines);
    }
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  std::string any_of(const Lines& choices) { return choices[below(choices.size())]; }

  void mark_lines(Lines& lines) {
    const std::string form = any_of({"**{}**", "*{}*", "`{}`", "_{}_", "<b>{}</b>", "[b]{}[/b]", "{{{{{}}}}}",
                                     "--> {}", "{}   <--- look here", "\u27a1 {}"});
    for (std::string& line : lines) {
      const std::size_t start = line.find_first_not_of("- ");
      if (start == std::string::npos || one_in(2)) continue;
      line = line.substr(0, start) + fmt::format(fmt::runtime(form), line.substr(start));
    }
  }

  void mark_numbers(Lines& lines) {
    const std::string form = any_of({"**{}**", "<em>{}</em>", "<span class=\"n\">{}</span>"});
    for (std::string& line : lines) {
      const std::size_t start = line.find_first_of("0123456789", below(line.size() + 1));
      if (start == std::string::npos || start == 0 ||
          std::string("=#+-").find(line[start - 1]) == std::string::npos)
        continue;
      const std::size_t size = line.find_first_not_of("0123456789", start) - start;
      line.replace(start, size, fmt::format(fmt::runtime(form), line.substr(start, size)));
    }
  }

  void change_case(Lines& lines) {
    const bool upper = one_in(2);
    for (std::string& line : lines) {
      std::ranges::transform(line, line.begin(), [&](unsigned char letter) {
        return static_cast<char>(upper ? std::toupper(letter) : std::tolower(letter));
      });
    }
  }

  static void collapse(Lines& lines) {
    for (std::string& line : lines) {
      line.erase(std::unique(line.begin(), line.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
                 line.end());
    }
  }

  Lines wrapped(const Lines& lines, std::size_t least_width = 40) {
    const std::size_t width = least_width + below(60);
    const bool at_blanks = one_in(2);
    Lines pieces;
    for (std::string_view line : lines) {
      while (line.size() > width) {
        const std::size_t blank = at_blanks ? line.rfind(' ', width) : std::string::npos;
        const bool drops_blank = blank != std::string::npos && blank > width / 2;
        pieces.emplace_back(line.substr(0, drops_blank ? blank : width));
        line.remove_prefix(drops_blank ? blank + 1 : width);
      }
      pieces.emplace_back(line);
    }
    return pieces;
  }

  std::mt19937 random_;
};

// A loss that rounding hides is allowed, and so is a figure that is plainly absent. A wrong one is not.
void check_not_wrong(const Snapshot& found, const Snapshot& truth) {
  const Bytes hidden_bytes = truth.unit_bytes == 1 ? 512 : 10 * kKB;
  const auto near = [&](Bytes first, Bytes second) { return std::abs(first - second) <= hidden_bytes; };
  CHECK(near(found.total.committed_bytes, truth.total.committed_bytes));
  CHECK(near(found.total.reserved_bytes, truth.total.reserved_bytes));
  CHECK(std::ranges::all_of(found.categories, is_hotspot_category, &Category::name));
  for (const Category& expected : truth.categories) {
    CAPTURE(expected.name);
    const Category one = category(found, expected.name);
    CHECK((near(one.committed_bytes, expected.committed_bytes) &&
           near(one.malloc.bytes, expected.malloc.bytes) && near(one.arena.bytes, expected.arena.bytes) &&
           near(one.mmap.committed_bytes, expected.mmap.committed_bytes) &&
           near(one.stack.committed_bytes, expected.stack.committed_bytes)));
    CHECK((one.malloc.count == expected.malloc.count ||
           one.malloc.bytes <= (truth.unit_bytes == 1 ? 0 : 2 * kKB)));
    CHECK((!one.threads || one.threads == expected.threads));
    CHECK((!one.metadata ||
           one.metadata->used_bytes == expected.metadata.value_or(MetaspaceUsage()).used_bytes));
  }
}

const Lines& real_reports() {
  static const Lines names = {
      "jdk08/summary-after.txt", "jdk08/summary-diff.txt",  "jdk11/exit-report.txt",
      "jdk11/summary-diff.txt",  "jdk17/summary-after.txt", "jdk21/summary-after-bytes.txt",
      "jdk21/summary-diff.txt",  "jdk25/summary-after.txt", "jdk25/summary-diff.txt"};
  return names;
}

constexpr unsigned kSeeds = 60;

}  // namespace

TEST_CASE("pasted: each sample gives the values of its row") {
  const Lines rows = split(read_file(pasted("expected.tsv")));
  REQUIRE(rows.size() > 1);
  for (std::size_t row = 1; row < rows.size(); ++row) {
    const Lines cells = split(rows[row], '\t');
    CAPTURE(cells.at(0));
    const std::string text = read_file(pasted(cells[0]));
    const std::string& right = cells.at(3);
    const std::string complaint = complaint_about(text);
    if (!right.starts_with("read whole")) {
      CHECK_THAT(complaint, contains(right.substr(right.find(": ") + 2, 26)));
      if (right.starts_with("incomplete")) CHECK(read_text(text, "in.txt").snapshot.incomplete);
      continue;
    }
    CAPTURE(complaint);
    REQUIRE(complaint.empty());
    const Report report = read_text(text, "in.txt");
    const Snapshot& snapshot = report.snapshot;
    CHECK(std::to_string(snapshot.total.committed_bytes / kKB) == cells.at(1));
    CHECK(std::to_string(snapshot.categories.size()) == cells.at(2));
    CHECK(std::ranges::all_of(snapshot.categories, is_hotspot_category, &Category::name));
    const Category thread = category(snapshot, "Thread");
    CHECK_THAT(
        right,
        contains(
            report.baseline
                ? fmt::format("Total changed by {:+}KB",
                              (snapshot.total.committed_bytes - report.baseline->total.committed_bytes) / kKB)
                : fmt::format("Thread committed {}KB, {} threads", thread.committed_bytes / kKB,
                              thread.threads.value_or(0))));
  }
}

TEST_CASE("pasted: wrapping and decoration change nothing") {
  for (const std::string& name : real_reports()) {
    const Report truth = read_text(nmt_fixture(name), name);
    REQUIRE(truth.snapshot.notes.empty());
    for (unsigned seed = 0; seed < kSeeds; ++seed) {
      const std::string text = Mangler(seed).decorate(nmt_fixture(name));
      CAPTURE(name, seed, text);
      const Report report = read_text(text, name);
      REQUIRE(json_of(report.snapshot) == json_of(truth.snapshot));
      REQUIRE(report.baseline == truth.baseline);
    }
  }
}

TEST_CASE("pasted: a damaged report is marked, or its figures are right") {
  for (const std::string& name : real_reports()) {
    const Report truth = read_text(nmt_fixture(name), name);
    for (unsigned seed = 0; seed < 3 * kSeeds; ++seed) {
      Mangler mangler(seed);
      const std::string text = mangler.decorate(mangler.damage(nmt_fixture(name)));
      if (!complaint_about(text).empty()) continue;
      CAPTURE(name, seed, text);
      const Report report = read_text(text, name);
      check_not_wrong(report.snapshot, truth.snapshot);
      REQUIRE(report.baseline.has_value() == truth.baseline.has_value());
      if (report.baseline && truth.baseline) check_not_wrong(*report.baseline, *truth.baseline);
    }
  }
}

TEST_CASE("pasted: a wrapped detail report keeps its sites and its map") {
  const std::string name = GENERATE("jdk08/detail.txt", "jdk21/detail-diff.txt");
  const std::size_t width = GENERATE(31, 48, 80);
  const Snapshot truth = read_text(nmt_fixture(name), name).snapshot;
  std::string text;
  for (const std::string& line : split(nmt_fixture(name))) {
    for (std::size_t at = 0; at <= line.size(); at += width) {
      text += "> " + line.substr(at, width) + "\n";
    }
  }
  CAPTURE(name, width);
  const Snapshot found = read_text(text, name).snapshot;
  CHECK(found.notes.empty());
  CHECK(found.regions == truth.regions);
  REQUIRE(found.sites.size() == truth.sites.size());
  for (std::size_t index = 0; index < found.sites.size(); ++index) {
    const Site& site = found.sites[index];
    const Site& expected = truth.sites[index];
    REQUIRE(
        (site.category == expected.category && site.malloc == expected.malloc && site.mmap == expected.mmap));
    REQUIRE(std::ranges::equal(site.frames, expected.frames, {}, &Frame::function, &Frame::function));
  }
}

TEST_CASE("pasted: the names in our own dump survive, or the dump is marked") {
  Snapshot snapshot = example_snapshot();
  for (const char* name : {"Lib Code", "Netty Arena Chunk", "other"}) {
    add_blocks(snapshot, name, "f", kMB);
  }
  sort_categories(snapshot.categories);
  const auto names_in = [](const std::string& text) {
    Lines names;
    for (const Category& one : read_text(text, "in.txt").snapshot.categories) {
      names.push_back(one.name);
    }
    return joined(names, ",");
  };
  const std::string text = text_of(snapshot);
  CHECK_THAT(names_in(text), contains("Lib Code,Netty Arena Chunk"));
  CHECK(names_in(replaced(text, "Lib Code (", "**Lib\nCode** (")) == names_in(text));
  CHECK(names_in(replaced(text, "Netty Arena Chunk (", "<b>Netty Arena Chunk</b> (")) == names_in(text));
  CHECK_THAT(complaint_about(replaced(text, "Netty Arena Chunk (", "Net\nty Arena Chunk (")),
             contains("is damaged"));
  CHECK_THAT(complaint_about(replaced(nmt_fixture("jdk21/summary-after.txt"), "Arena Chunk", "Chunk")),
             contains("the name \"Chunk\" is damaged"));
}

TEST_CASE("pasted: retyped sizes are read, and known to be rough") {
  const Report report = read_text(
      "Total: Reserved = 4.5GB, Committed = 1.5 GB\n"
      "- Java Heap (Reserved = 4GB, Committed = 1,25GB)\n"
      "- Other (Reserved = 500MB, Committed = 256 MiB)\n",
      "in.txt");
  CHECK_FALSE(report.snapshot.incomplete);
  CHECK(report.snapshot.total == Space{4608 * kMB, 1536 * kMB});
  CHECK(category(report.snapshot, "Java Heap").committed_bytes == 1280 * kMB);
  CHECK(category(report.snapshot, "Other").committed_bytes == 256 * kMB);
  CHECK(report.retyping_error_bytes == 2 * kGB);
  CHECK_THAT(report.snapshot.notes.at(0).reason, contains("line 1: a size has been retyped"));
}

TEST_CASE("pasted: what does not add up cannot pass a gate") {
  const auto [name, from, to, cause] = GENERATE(table<std::string, std::string, std::string, std::string>({
      {"summary-after", "(malloc=16384KB", "(malloc=96384KB", "the lines under Other add up to more"},
      {"summary-after", "(malloc=16384KB", "(malloc=1638KB", "the lines under Other add up to less"},
      {"summary-after", "committed=153808KB", "committed=133808KB", "but Total has 133808KB"},
      {"summary-diff", "(malloc=16384KB +16384KB", "(malloc=16384KB", "the changes under Other"},
      {"summary-diff", "committed=16384KB +16384KB", "committed=16384KB", "the categories' changes"},
  }));
  CHECK_THAT(complaint_about(replaced(nmt_fixture("jdk21/" + name + ".txt"), from, to)), contains(cause));
}

}  // namespace memstat::test
