#include <algorithm>
#include <random>
#include <sstream>

#include "analyzer/read/json_reader.hpp"
#include "report/categories.hpp"
#include "report/json_writer.hpp"
#include "report/printable.hpp"
#include "report/text_writer.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

std::string dump_with(const std::string& members) {
  return R"({"format_version": 1, "total": {"committed_bytes": 1}, )" + members + "}";
}

}  // namespace

TEST_CASE("json: a dump is read back as it was written") {
  Snapshot snapshot = example_snapshot(kAwkwardName);
  CHECK(read_json(json_of(snapshot)) == snapshot);
  CHECK(read_json(json_of({.source = Source::nmt})) == Snapshot{.source = Source::nmt});
}

TEST_CASE("json: the promised keys are there even when empty") {
  std::string json = json_of({.categories = {{.name = "GC"}}});
  for (const char* part :
       {R"("format_version": 1)", R"("malloc": {"bytes": 0, "count": 0, "peak_bytes": null})",
        R"("compilations": [])", R"("compiler_queues": [])", R"("heap_regions": [])",
        R"("resident": {"rss_bytes": 0, "unexplained_bytes": 0)"}) {
    CHECK_THAT(json, contains(part));
  }
  CHECK_THAT(json, !contains("cgroup"));
}

TEST_CASE("json: any bytes in a name give valid JSON and one safe line") {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string name(random() % 12, ' ');
    std::ranges::generate(name, [&] { return static_cast<char>(random()); });
    REQUIRE(read_json(json_of({.categories = {{.name = name}}})).categories.at(0).name == valid_utf8(name));
    std::string line = printable(name);
    REQUIRE(std::ranges::none_of(line, [](unsigned char byte) { return byte < ' '; }));
    REQUIRE(valid_utf8(line) == line);
    REQUIRE(printable(line) == line);
  }
  CHECK(printable("Größe\xff \u009b \u2028日本") == "Größe\\xff \\u009b \\u2028日本");
}

// The fixture is a JVM's dump, with its long lists shortened.
TEST_CASE("json: every key of a stored version 1 dump is still read") {
  std::string stored = read_file(source_dir() / "tests/fixtures/dump-v1.json");
  std::string rewritten = json_of(read_json(stored));
  REQUIRE_THAT(stored, contains("\"peak_arena_bytes\": "));
  // Keys may have been added, so each stored piece need only come back, in its order.
  std::ranges::replace_if(
      stored, [](char byte) { return std::string_view("{}[],").find(byte) != std::string_view::npos; }, '\n');
  std::istringstream pieces(stored);
  std::size_t at = 0;
  for (std::string piece; std::getline(pieces >> std::ws, piece);) {
    CAPTURE(piece);
    at = rewritten.find(piece, at);
    REQUIRE(at != std::string::npos);
  }
}

TEST_CASE("json: unknown keys are ignored") {
  Snapshot snapshot =
      read_json(dump_with(R"("later": [{}], "categories": [{"name": "GC", "committed_bytes": 7, "x": 1}])"));
  CHECK(snapshot.categories.at(0).committed_bytes == 7);
}

TEST_CASE("json: a bad dump is refused with the cause") {
  auto [text, cause] = GENERATE(table<std::string, std::string>({
      {R"({"format_version": 2})", "format_version 2 needs a newer memstat"},
      {R"({"name": "left-pad"})", "not a memstat dump"},
      {"[1]", "not a memstat dump"},
      {R"({"format_version": 1, "tot)", "cut off"},
      {"{\n'a': 1}", "line 2, column 1"},
      {std::string(100'000, '['), "nested more than 64 deep"},
      {dump_with(R"("x": 1e999)"), "too large"},
      {dump_with(R"("x": 0)"), "categories is missing"},
      {dump_with(R"("categories": {})"), "categories is a JSON object, but should be a list"},
      {dump_with(R"("categories": [{"name": "GC"}])"), "categories[0].committed_bytes is missing"},
      {dump_with(R"("categories": [{"name": "GC", "committed_bytes": -1}])"), "is -1, but should be from 0"},
      {dump_with(R"("categories": [{"name": "GC", "committed_bytes": 9223372036854775808}])"),
       "should be from 0"},
      {dump_with(R"("categories": [{"name": "GC", "committed_bytes": "1"}])"), "should be a whole number"},
      {dump_with(R"("categories": [], "unit_bytes": 0)"), "unit_bytes is 0"},
      {json_of({.categories = {{.name = "GC"}, {.name = "GC"}}}), "listed twice"},
  }));
  const std::string& input = text;
  CHECK_THROWS_WITH(read_json(input), contains(cause));
}

TEST_CASE("text: a detail report matches its stored form") {
  CHECK(text_of(example_snapshot(), {.level = Level::detail}) ==
        read_file(source_dir() / "tests/fixtures/example-detail.txt"));
}

TEST_CASE("text: the host's names cannot pass for a category") {
  Snapshot snapshot = example_snapshot(kAwkwardName);
  std::string text = text_of(snapshot);
  CHECK_THAT(text, !contains("\x1b"));
  std::string ours = text.substr(text.find("\nmemstat "));
  CHECK_THAT(ours, contains("Fake"));
  CHECK_THAT(ours, !contains("reserved="));
  std::istringstream lines(ours);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    CHECK(line[0] != '-');
  }
}

TEST_CASE("text: a category stays while its peak shows at the scale") {
  Snapshot snapshot{.categories = {{.name = "GC", .reserved_bytes = 511, .malloc = {511, 1, 511, 1}},
                                   {.name = "Zlib", .malloc = {0, 0, 50 * kKB, 62}}}};
  CHECK_THAT(text_of(snapshot), !contains("GC") && contains("(malloc=0KB) (peak=50KB #62) \n"));
  CHECK_THAT(text_of(snapshot, {.scale_bytes = 1}),
             contains("(malloc=511 #1) (at peak) \n") && !contains("Omitting"));
}

TEST_CASE("categories: HotSpot's come first, then ours") {
  std::vector<Category> sorted;
  for (const char* name : {"Java Heap", "GC", "Unknown", "Zlib", "Memstat", "Lib a", "Lib b", "Cache"}) {
    sorted.push_back({.name = name});
  }
  std::vector<Category> categories(sorted.rbegin(), sorted.rend());
  sort_categories(categories);
  CHECK(categories == sorted);
  CHECK((is_known_category("Zlib") && !is_hotspot_category("Zlib") && !is_known_category("Lib a")));
}

}  // namespace memstat::test
