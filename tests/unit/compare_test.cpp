#include <algorithm>

#include "analyzer/compare/learn.hpp"
#include "analyzer/compare/output/writers.hpp"
#include "analyzer/read/text_reader.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

Snapshot fixture(const std::string& name) {
  return read_text(nmt_fixture(name), name).snapshot;
}

Comparison compare(const Snapshot& before, const Snapshot& after) {
  return Comparer({.name = "before", .snapshot = before}).with({.name = "after", .snapshot = after});
}

Verdict gate(const Snapshot& before, const Snapshot& after, const std::string& budget) {
  return check_budget(compare(before, after), parse_budget(budget, "budget.toml"));
}

std::string limit(const std::string& category, const std::string& keys) {
  return "[[limit]]\ncategory = '" + category + "'\n" + keys + "\n";
}

// The subjects of the failed checks.
std::string failed(const Verdict& verdict) {
  std::string subjects;
  for (const Check& check : verdict.checks) {
    if (check.failed()) subjects += (subjects.empty() ? "" : ", ") + check.subject;
  }
  return subjects;
}

Snapshot grown(const std::string& category, Bytes bytes, Count count = 1) {
  Snapshot snapshot = example_snapshot();
  add_blocks(snapshot, category, "Cache::add(int)", bytes, count);
  return snapshot;
}

// The JVM takes differences before it rounds, and its own tracking moves between two commands.
void check_alike(const Snapshot& ours, const Snapshot& jvms) {
  CHECK(std::abs(ours.total.reserved_bytes - jvms.total.reserved_bytes) <= 2 * kKB);
  CHECK(std::abs(ours.total.committed_bytes - jvms.total.committed_bytes) <= 2 * kKB);
  CHECK(ours.categories.size() == jvms.categories.size());
  for (const Category& expected : jvms.categories) {
    CAPTURE(expected.name);
    const Category found = category(ours, expected.name);
    const bool is_tracking = expected.name == "Native Memory Tracking";
    const auto near = [&](Bytes first, Bytes second) {
      return std::abs(first - second) <= (is_tracking ? 2 : 1) * kKB;
    };
    CHECK(near(found.reserved_bytes, expected.reserved_bytes));
    CHECK(near(found.committed_bytes, expected.committed_bytes));
    CHECK(near(found.malloc.bytes, expected.malloc.bytes));
    CHECK(near(found.arena.bytes, expected.arena.bytes));
    CHECK(near(found.mmap.committed_bytes, expected.mmap.committed_bytes));
    CHECK(near(found.stack.committed_bytes, expected.stack.committed_bytes));
    CHECK(found.threads == expected.threads);
    CHECK(found.classes == expected.classes);
  }
}

}  // namespace

TEST_CASE("compare: our diff equals the JVM's own within rounding") {
  const std::string jdk = GENERATE("jdk08", "jdk11", "jdk17", "jdk21", "jdk25");
  CAPTURE(jdk);
  std::string text;
  write_nmt_diff(compare(fixture(jdk + "/summary-before.txt"), fixture(jdk + "/summary-after.txt")), {},
                 [&](std::string_view piece) { text += piece; });
  const Report ours = read_text(text, "ours");
  const Report jvms = read_text(nmt_fixture(jdk + "/summary-diff.txt"), "the JVM's");
  check_alike(ours.snapshot, jvms.snapshot);
  REQUIRE((ours.baseline && jvms.baseline));
  check_alike(ours.baseline.value_or(Snapshot()), jvms.baseline.value_or(Snapshot()));
}

TEST_CASE("compare: sites are matched by names, wherever their code is") {
  const Snapshot before = grown("Lib app", kMB);
  Snapshot after = grown("Lib app", 3 * kMB, 8);
  for (Site& site : after.sites) {
    for (Frame& frame : site.frames) {
      frame.address += 0x1234567;
      frame.offset += 0x40;
    }
  }
  after.sites[0].frames[0].function += " [clone .isra.0]";
  const Comparison comparison = compare(before, after);
  REQUIRE(comparison.sites.size() == before.sites.size());
  CHECK(comparison.sites[0].description() == "Cache::add in libapp.so");
  CHECK(comparison.sites[0].before == SiteUsage{kMB, kMB, 1});
  CHECK(comparison.sites[0].after == SiteUsage{3 * kMB, 3 * kMB, 8});
  CHECK(std::ranges::count(comparison.sites, 0, &SiteChange::growth_bytes) == 3);
}

TEST_CASE("compare: sites without symbols stay apart within one build") {
  const Snapshot before = fixture("jdk08/detail.txt");
  Snapshot after = before;
  for (Site& site : after.sites) {
    for (Frame& frame : site.frames) {
      frame.address += 0x5000;
    }
  }
  after.sites[2].malloc = Blocks{5 * kMB, 5};
  const Comparison comparison = compare(before, after);
  CHECK(comparison.sites[0].before == SiteUsage{3 * kMB, 3 * kMB, 3});
  CHECK(comparison.sites[1].growth_bytes() == 0);
  CHECK(comparison.sites.back().growth_bytes() == 0);
}

TEST_CASE("compare: two JDKs are compared in the older one's categories") {
  const Snapshot jdk8 = fixture("jdk08/summary-after.txt");
  const Snapshot jdk25 = fixture("jdk25/summary-after.txt");
  // The same 16 MB of direct buffers, and 20 threads, are in both.
  CHECK(failed(gate(jdk8, jdk25, limit("Internal", "max_growth = 0"))).empty());
  CHECK(failed(gate(jdk25, jdk8, limit("Thread", "max_growth = 0"))).empty());
  CHECK_THROWS_WITH(gate(jdk8, jdk25, limit("Other", "max = '1GB'")),
                    contains("JDK 8 counts it under Internal"));
  const Comparison comparison = compare(fixture("jdk11/summary-after.txt"), jdk25);
  CHECK(comparison.notes.at(0) == "Class includes Metaspace, as on JDK 11.");
  CHECK(category(comparison.before, "Synchronization").committed_bytes > 0);
  CHECK(comparison.after.total == jdk25.total);
}

TEST_CASE("compare: our dump and the JVM's report share what both see") {
  const Snapshot jvms = fixture("jdk21/summary-after.txt");
  Snapshot ours = jvms;
  ours.source = Source::memstat;
  add_blocks(ours, "Zlib", "deflate", 25 * kMB);
  const Comparison comparison = compare(jvms, ours);
  CHECK(comparison.before.total == comparison.after.total);
  CHECK_THAT(comparison.notes.at(0), contains("Zlib (25.0MB)"));
  CHECK_THROWS_WITH(gate(jvms, ours, limit("Zlib", "max = '1GB'")), contains("Zlib cannot be compared"));
}

TEST_CASE("budget: each kind of limit holds to the byte") {
  const Snapshot before = example_snapshot();
  const Snapshot after = grown("Zlib", 12 * kMB, 250);
  const auto [keys, enough, too_little] = GENERATE(table<std::string, std::string, std::string>({
      {"max_growth = ", "'12MB'", "12582911"},
      {"max_growth = ", "'50%'", "'49.9%'"},
      {"max_growth = '1%'\ntolerance = ", "'12m'", "'11m'"},
      {"max = ", "'36MB'", "'35.9MB'"},
      {"max_peak = ", "'36MB'", "'35.9MB'"},
      {"measure = 'reserved'\nmax = ", "'36MB'", "'35.9MB'"},
      {"measure = 'blocks'\nmax_growth = ", "250", "249"},
  }));
  CAPTURE(keys);
  CHECK(failed(gate(before, after, limit("zlib", keys + enough))).empty());
  CHECK(failed(gate(before, after, limit("zlib", keys + too_little))) == "Zlib");
}

TEST_CASE("budget: threads, past peaks and compilations have limits") {
  const Snapshot run = example_snapshot();
  CHECK(failed(gate(run, run, limit("Total", "measure = 'threads'\nmax = 3"))).empty());
  CHECK(failed(gate(run, run, limit("Total", "measure = 'threads'\nmax = 2"))) == "Total");
  CHECK(failed(gate(run, run, limit("Zlib", "max_peak = '29MB'"))) == "Zlib");
  CHECK(failed(gate(run, run, "compilation.max_peak = '9MB'")).empty());
  const Verdict verdict = gate(run, run, "[compilation]\nmax_peak = '1MB'");
  CHECK(failed(verdict) == "Any compilation");
  CHECK(verdict.checks[0].compilations == std::vector{run.compilations[0], run.running_compilations[0]});
  CHECK(gate(run, run, read_file(source_dir() / "tests/fixtures/budget-v1.toml")).checks.size() == 9);
}

TEST_CASE("budget: a name overrides a pattern, which covers new categories") {
  const std::string budget = limit("*", "max_growth = '1MB'") + limit("Zlib", "max_growth = '5MB'");
  CHECK(failed(gate(example_snapshot(), grown("Zlib", 2 * kMB), budget)).empty());
  CHECK(failed(gate(example_snapshot(), grown("Lib new", 2 * kMB), budget)) == "Lib new");
  CHECK(failed(gate(example_snapshot(), grown("Lib new", 2 * kMB),
                    budget + limit("Lib *", "max_growth = '3MB'")))
            .empty());
}

TEST_CASE("budget: volatile memory counts only where it is asked for") {
  const Snapshot before = example_snapshot();
  Snapshot after = grown("Arena Chunk", 20 * kMB);
  add_blocks(after, "Java Heap", "expand", 64 * kMB);
  add_blocks(after, "Compiler", "grow", 20 * kMB);
  std::swap(after.categories.back().malloc, after.categories.back().arena);

  const Verdict verdict =
      gate(before, after, limit("Total", "max_growth = 0") + limit("*", "max_growth = 0"));
  CHECK(failed(verdict).empty());
  CHECK_THAT(verdict.checks[0].without, contains("Java Heap"));
  CHECK_THAT(verdict.notes.at(0), contains("Java Heap, Arena Chunk"));
  CHECK(failed(gate(before, after, limit("Java Heap", "max_growth = 0"))) == "Java Heap");
  CHECK(failed(gate(before, after, limit("Compiler", "max_growth = 0\ninclude_volatile = true"))) ==
        "Compiler");
  CHECK(check_budget(compare(before, after), {.limits = {parse_max_growth("Total=1MB")}}).checks[0].value() ==
        104 * kMB);
}

TEST_CASE("budget: an ignored site is left out, with its reason") {
  Snapshot after = grown("Zlib", 8 * kMB);
  add_blocks(after, "Zlib", "leak", 2 * kMB);
  const Comparison comparison = compare(example_snapshot(), after);
  Budget budget = parse_budget(
      limit("Zlib", "max_growth = '1MB'") + "[[ignore]]\nsite = 'Cache::add'\nreason = 'bounded'", "b");
  budget.limits.push_back(parse_max_growth("Zlib=1MB"));
  const Verdict verdict = check_budget(comparison, budget);
  CHECK(verdict.checks[0].value() == 2 * kMB);
  CHECK(verdict.checks[0].sites.at(0).description() == "leak in libapp.so");
  CHECK(verdict.notes.at(0) == "Ignored: 8.0MB (+8.0MB) at \"Cache::add\": bounded");
  CHECK(verdict.checks[1].value() == 10 * kMB);
}

TEST_CASE("budget: a limit that cannot be measured does not pass") {
  const auto [file, budget, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"jdk11/summary-after.txt", limit("Other", "max_peak = '1GB'"), "has no malloc peak for Other"},
      {"jdk17/summary-after.txt", limit("Total", "max_peak = '9GB'"), "has no mmap peak"},
      {"jdk17/summary-before.txt", limit("Other", "max_peak = '1GB'"), "has no peak for Other"},
      {"jdk08/summary-after.txt", limit("Arena Chunk", "measure = 'blocks'\nmax = 9"), "no block count"},
      {"jdk21/summary-after-mb.txt", limit("Other", "measure = 'blocks'\nmax = 99"), "omits the blocks"},
      {"jdk21/summary-after-mb.txt", limit("Other", "max_growth = '100KB'"), "rounded to 1MB"},
      {"jdk21/summary-after.txt", "compilation.max_peak = '1GB'", "lists no compilations"},
      {"jdk21/summary-after.txt", limit("Zlb*", "max = 0"), "did you mean \"Zlib\""},
      {"jdk21/summary-after.txt", limit("Lib rocks", "max = 0"), "optional = true"},
  }));
  CHECK_THROWS_WITH(gate(fixture(file), fixture(file), budget), contains(cause));
  Snapshot no_threads = example_snapshot();
  no_threads.categories[1].threads.reset();
  CHECK_THROWS_WITH(gate(no_threads, no_threads, limit("Total", "measure = 'threads'\nmax = 9")),
                    contains("no thread count"));
}

TEST_CASE("budget: a mistake in the file is named with its line") {
  const auto [text, message] = GENERATE(table<std::string, std::string>({
      {limit("Zlib", "max_grwth = '1MB'"), "line 3: unknown key \"max_grwth\"; did you mean \"max_growth\"?"},
      {"\n[[limits]]", "line 2: unknown key \"limits\""},
      {limit("Zlib", "max = 10MB"), "line 3: not valid TOML"},
      {limit("Zlib", "max = '5%'"), "line 3: max must be a size"},
      {limit("Zlib", "max = -1"), "line 3: max must be a size"},
      {limit("Zlib", "max = true"), "line 3: max must be a size"},
      {limit("Zlib", "measure = 'blocks'\nmax = '1KB'"), "line 4: max must be a whole number"},
      {limit("Zlib", "measure = 'rss'\nmax = 1"), "line 3: measure must be one of"},
      {limit("Zlib", "measure = 'threads'\nmax = 1"), "line 1: only Thread and Total"},
      {limit("Lib\u00a0x", "max = 1"), "line 2: category holds a no-break space"},
      {limit("Zlib", ""), "line 1: the limit needs max_growth"},
      {"[[ignore]]\nsite = 'f'", "line 1: \"reason\" is missing"},
      {"format_version = '1'",
       "line 1: this memstat reads format_version 1, as a whole number without quotes"},
      {"format_version = 2", "line 1: this memstat reads format_version 1"},
      {"# nothing", "the budget has no [[limit]]"},
      {replaced(std::string(9000, '.'), ".", "a.") + "a = 1", "line 1: more than 64 dots"},
      {"a = " + std::string(9000, '['), "line 1: not valid TOML"},
  }));
  CHECK_THROWS_WITH(parse_budget(text, "budget.toml"), contains("budget.toml: " + message));
}

TEST_CASE("budget: a learnt one is tight where runs are steady") {
  const auto run = [](Bytes noise_bytes) {
    Snapshot snapshot = grown("Lib noisy", 20 * kMB + noise_bytes);
    add_blocks(snapshot, "Arena Chunk", "pool", 5 * noise_bytes);
    add_blocks(snapshot, kAwkwardName, "odd", 3 * kMB);
    return snapshot;
  };
  const std::vector<Snapshot> runs = {run(0), run(kMB), run(2 * kMB), run(3 * kMB), run(4 * kMB)};
  const std::string budget = learn_limits(runs, {GENERATE(Bound::size, Bound::growth)});
  CAPTURE(budget);
  CHECK(failed(gate(runs[0], run(9 * kMB), budget)).empty());
  CHECK(failed(gate(example_snapshot(), example_snapshot(), budget)).empty());
  for (const std::string name : {"Zlib", "Other", "Lib new"}) {
    Snapshot leaky = run(0);
    add_blocks(leaky, name, "leak", 2 * kMB);
    CHECK(failed(gate(runs[4], leaky, budget)) == name);
  }
}

}  // namespace memstat::test
