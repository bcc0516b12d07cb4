// What a learnt budget catches, and what learning again keeps.
#include "analyzer/compare/learn.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare/budget_text.hpp"
#include "analyzer/compare/gate.hpp"
#include "report/units.hpp"
#include "tests/gate/project.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

Snapshot with(const std::string& category, Bytes bytes, Count count = 1) {
  Snapshot dump = example_snapshot();
  add_blocks(dump, category, "leak", bytes, count);
  return dump;
}

std::string learn(const Snapshot& run, const LearnSettings& settings = {},
                  const std::string& hand_written = "") {
  return join_budget(hand_written, learn_limits(std::vector<Snapshot>(5, run), settings));
}

std::string learn_again(const std::string& earlier, const Snapshot& run) {
  const std::string hand_written = hand_written_part(earlier);
  return learn(run, {.kept = parse_limits(hand_written, "kept")}, hand_written);
}

Verdict check(const std::string& budget, const Snapshot& run, const Snapshot& baseline = example_snapshot()) {
  return check_budget(Comparer({.snapshot = baseline}).with({.snapshot = run}),
                      parse_budget(budget, "budget"),
                      [](const std::vector<std::string>& frames) { return frames.back(); });
}

// Such as "Zlib committed max".
std::string failures(const std::string& budget, const Snapshot& run) {
  std::string text;
  for (const Check& one : check(budget, run).checks) {
    if (one.failed())
      text += fmt::format("{}{} {} {}", text.empty() ? "" : ", ", one.subject, name_of(one.limit.measure),
                          key_of(one.limit.bound));
  }
  return text;
}

}  // namespace

TEST_CASE("learn: limits cover sizes, blocks and peaks, also of what no run had") {
  const std::string budget = learn(example_snapshot());
  CAPTURE(budget);
  CHECK(failures(budget, example_snapshot()).empty());
  for (const std::string name : {"Zlib", "Other", "Lib new"}) {
    CHECK(failures(budget, with(name, 256 * kKB)) == name + " committed max");
    CHECK(failures(budget, with(name, 10'000, 10'000)) == name + " blocks max");
    Snapshot spike = with(name, 1);
    std::ranges::find(spike.categories, name, &Category::name)->malloc.peak_bytes = 100 * kMB;
    CHECK(failures(budget, spike) == name + " committed max_peak");
  }
}

TEST_CASE("learn: the margin is a size or a percentage") {
  const auto [margin, most_bytes] =
      GENERATE(table<std::string, Bytes>({{"1MB", kMB}, {"25%", 6 * kMB}, {"0", 64 * kKB}}));
  const std::string budget = learn(example_snapshot(), {.margin = parse_margin(margin)});
  CHECK_THAT(failures(budget, with("Zlib", most_bytes)), !contains("Zlib"));
  CHECK_THAT(failures(budget, with("Zlib", most_bytes + 64 * kKB)), contains("Zlib committed max"));
  CHECK_THROWS_WITH(parse_margin("lots"), contains("--margin"));
}

TEST_CASE("learn: learning again replaces only what it wrote") {
  const std::string first = learn(with("Lib cache", kMB));
  CHECK(learn_again(first, with("Lib cache", kMB)) == first);
  CHECK(learn_again(replaced(replaced(first, " = ", "   = "), "\n", "\r\n"), with("Lib cache", kMB))
            .ends_with(first.substr(first.find("#|"))));

  const std::string edited =
      replaced(first, "category = \"Other\"\noptional = true\nmax = \"128KB\"",
               "category = \"Other\"\nmax = \"7MB\"") +
      "\n# Sized by the operator.\n[[limit]]\ncategory = 'Lib c*'\nmax = '50MB'\noptional = true\n"
      "[[ignore]]\nsite = 'pool'\nreason = 'bounded'\n";
  Snapshot run = with("Lib cache", 2 * kMB);
  add_blocks(run, "Zlib", "pool", 3 * kMB);
  add_blocks(run, "Zlib", "new", kMB);
  const std::string second = learn_again(edited, run);
  CAPTURE(second);
  CHECK_THAT(second, contains("# Sized by the operator.\n[[limit]]\ncategory = 'Lib c*'"));
  CHECK(learn_again(second, run) == second);
  CHECK(failures(second, run).empty());
  CHECK(failures(second, with("Zlib", 2 * kMB)) == "Zlib committed max");
  CHECK_THAT(failures(second, with("Other", 6 * kMB)), !contains("Other committed max,"));
  CHECK(failures(second, with("Lib cache", 3 * kMB)).empty());
}

TEST_CASE("learn: a budget of the first release is kept whole, and a broken one is left alone") {
  for (const Jdk& jdk : jdks({21})) {
    const Project project(jdk);
    const std::string released = read_file(source_dir() / "tests/fixtures/budget-v1.toml");
    fs::create_directory(project / "m");
    write_file(project / "m/budget.toml", released);
    CHECK_THAT(project.expect(0, "memstat learn -o m --runs 1 -- java Job"), contains(", and kept "));
    CHECK(read_file(project / "m/budget.toml").starts_with(released));

    write_file(project / "m/budget.toml", "[[limit]]\nmax = 10MB\n");
    CHECK_THAT(project.expect(2, "memstat learn -o m -- java Job"),
               contains("m/budget.toml: line 2") && !contains("run 1"));
    CHECK(read_file(project / "m/budget.toml") == "[[limit]]\nmax = 10MB\n");
  }
}

TEST_CASE("learn: callers are matched by method, whatever their lines") {
  const auto run = [](int line, Bytes leaked_bytes) {
    Snapshot dump = with("Zlib", leaked_bytes + 1);
    const std::string open = "java.util.zip.Deflater.<init>(Deflater.java:206)";
    dump.java_callers = {
        {"Zlib", {open, fmt::format("shop.Cache.fill(Cache.java:{})", line)}, "main", 20 * kMB, 80},
        {"Zlib", {open, fmt::format("shop.Orders.export(Orders.java:{})", line)}, "main", leaked_bytes, 5}};
    return dump;
  };
  const Verdict verdict =
      check("[[limit]]\ncategory = 'Zlib'\nmax_growth = 0", run(41, 3 * kMB), run(12, kMB));
  REQUIRE(verdict.checks.at(0).callers.size() == 1);
  CHECK(verdict.checks[0].callers[0].method == "shop.Orders.export(Orders.java:41)");
  CHECK(verdict.checks[0].callers[0].growth_bytes() == 2 * kMB);
}

}  // namespace memstat::test
