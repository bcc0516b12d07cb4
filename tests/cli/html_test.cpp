// The HTML report, in headless Chromium.
#include <fmt/format.h>

#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/reports.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

// Whether the stacked areas cover a point at the right of the canvas, once pending resizes are drawn.
const std::string kChartIsPainted =
    "eval new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))).then(() => {"
    "const canvas = document.querySelector('canvas'), pixel = new OffscreenCanvas(1, 1).getContext('2d');"
    "pixel.drawImage(canvas, -canvas.width * 0.9, -canvas.height / 2);"
    "return pixel.getImageData(0, 0, 1, 1).data[3] > 100})";

class Browser {
 public:
  Browser(const fs::path& node, const fs::path& chromium)
      : driver_({.arguments = {node, source_dir() / "tests/cli/browser.js", chromium}}) {}

  // browser.js lists the steps.
  std::string operator()(const std::string& step) {
    driver_.send(step + "\n");
    return driver_.await_line("= ");
  }

  std::string save(const Snapshot& dump, const std::string& name) const {
    write_file(folder_ / name, json_of(dump));
    return folder_ / name;
  }

  void open_report_of(Arguments files) {
    const std::string page = folder_ / "report.html";
    files.insert(files.begin(), {"export", "--format", "html", "-o", page});
    REQUIRE(run_memstat(files).status == 0);
    (*this)("open " + page);
    REQUIRE((*this)("events") == "request file://" + page);
  }

  int close() { return driver_.finish().status; }

 private:
  TempDir folder_;
  Process driver_;
};

void check_sorting(Browser& browser) {
  const std::string names = "text #categories > header + .table td:first-child";
  CHECK(browser(names) == "Zlib|Java Heap|Thread");
  browser("click #categories th:nth-child(1) button");
  CHECK(browser(names) == "Java Heap|Thread|Zlib");
  // By amount: as text, 124.0MB would come before 2.0MB.
  browser("click #categories th:nth-child(3) button");
  browser("click #categories th:nth-child(3) button");
  CHECK(browser("text #categories > header + .table td:nth-child(3)") == "2.0MB|64.0MB|124.0MB");
}

void check_flame_graph(Browser& browser) {
  const std::string share_of_java_stack =
      "eval (100 * [...document.querySelectorAll('.flame button')]"
      ".find(each => each.textContent.startsWith('App.leak')).getBoundingClientRect().width / "
      "document.querySelector('.flame').getBoundingClientRect().width).toFixed(1)";
  CHECK(browser(share_of_java_stack) == "9.5");  // 18MB of 190MB
  browser("click .flame .callees button");
  CHECK(browser(share_of_java_stack) == "14.5");  // of Zlib's 124MB
  CHECK_THAT(browser("text .flame button"), !contains("Java Heap"));
  browser("click #flame .controls > button:last-child");
  CHECK(browser(share_of_java_stack) == "9.5");

  browser("click #flame input");
  browser("type .JAVA:");
  CHECK(browser("eval document.querySelectorAll('.flame .match').length") == "2");
  CHECK(browser("text #flame output") == "18.0MB match, 9.5% of all");

  CHECK(browser("text #flame .tabs button") == "Live|Grown|Native");
  browser("click #flame .tabs button:nth-child(2)");
  CHECK(browser("text #flame output") == "No match");
  CHECK_THAT(browser("text .flame button"),
             contains("All that grew +100.0MB|Zlib +100.0MB") && !contains("Java Heap"));

  // 100 bytes of 190MB, and not in the view that is shown.
  browser("eval document.querySelector('#flame input').select()");
  browser("type generated");
  CHECK(browser("text .flame .match") == "[generated code] 100B");
}

void check_regions(Browser& browser) {
  CHECK(browser("eval [...document.querySelectorAll('.regions i')].map(each => "
                "each.style.getPropertyValue('--used'))") == "100.0%,0.0%");
  CHECK(browser("text #regions .key:has(~ .regions) > span") == "Regular 1|Empty Committed 1");
  browser("eval document.querySelector('.regions').focus()");
  browser("key ArrowRight");
  CHECK(browser("text #regions output") == "Region 1: Empty Committed, 0B used");
}

void check_leak(Browser& browser) {
  const std::string name = std::string("<!--<script>") + kAwkwardName + "<img src=x>\u202e";
  const std::string shown =
      R"(<!--<script></script>"a\b";c\n-  Fake (reserved=9KB, committed=9KB)\x1b[2J<img src=x>\u202e)";
  Snapshot dump = example_snapshot(name);
  dump.process.value().program = name;
  const std::string before = browser.save(dump, "before.json");
  dump.process.value().time_ns *= 2;
  add_blocks(dump, "Zlib", name, 100 * kMB, 400);
  dump.resident.rss_bytes += 30 * kMB;
  dump.resident.rows.push_back({RowKind::alias, "Java Heap pages", 30 * kMB});
  browser.open_report_of({browser.save(dump, "after.json"), before});

  CHECK(browser("text nav a") ==
        "Limit|Findings|Timeline|Changes|Flame|Resident|Categories|Compilations|Queues|Regions|Notes");
  CHECK_THAT(browser("text .finding h3"), contains("Zlib"));
  CHECK_THAT(browser("text #changes tbody tr"), contains("Zlib+100.0MB24.0MB124.0MB+400"));
  CHECK_THAT(browser("text .legend button"), contains("Limit 100.0MB") && contains("Zlib 124.0MB"));
  CHECK_THAT(browser("text #resident"), contains("30.0MB of RSS is not real memory") &&
                                            contains("60.0MB85.7%") && !contains("Java Heap pages"));
  for (const char* part : {"h1", "#resident", "#categories", "#compilations", "#notes"}) {
    CHECK_THAT(browser(std::string("text ") + part), contains(shown));
  }
  CHECK(browser(kChartIsPainted) == "true");
  browser("click canvas");
  CHECK(browser("text #timeline output") == "At 2023-11-14 22:14:20 UTC (up 1m)");
  CHECK_THAT(browser("text .legend button"), contains("Zlib 24.0MB") && contains("RSS 70.0MB"));
  check_regions(browser);
  check_sorting(browser);
  check_flame_graph(browser);

  browser("width 360");
  CHECK(browser(kChartIsPainted) == "true");
  CHECK(browser("eval document.documentElement.scrollWidth <= 360") == "true");
  CHECK(browser("eval [...document.querySelectorAll('td')].every(each => each.getBoundingClientRect().right "
                "<= 360)") == "true");
  browser("eval showInFlameGraph('Fake')");
  CHECK_THAT(browser("text #flame .pointed"), contains(shown));
  CHECK(browser("eval [...document.querySelectorAll('.pointed')].every(each => each.scrollHeight <= "
                "each.clientHeight)") == "true");
  browser("width 1280");
  CHECK_THAT(browser("events"), Catch::Matchers::Equals(""));
}

// A day in which three things grow until the limit is near.
std::pair<Snapshot, Snapshot> day_of_leaks() {
  constexpr Nanoseconds kStepNs = 20 * kSecondNs;
  constexpr int kSteps = 4320;
  Snapshot first = example_snapshot();
  first.timeline.clear();
  first.process.value().host = "(none)";
  Snapshot last = first;
  last.process.value().time_ns = kSteps * kStepNs;
  last.process.value().trigger = Trigger::threshold;
  last.categories.back() = {"Zlib", 424 * kMB, 424 * kMB, {424 * kMB, 8500}};
  last.sites.front().malloc = last.categories.back().malloc;
  last.java_callers.front().bytes = 418 * kMB;
  last.java_callers.front().count = 8375;
  last.total.committed_bytes += 400 * kMB;
  add_blocks(last, "Lib app", "cache_put", 200 * kMB, 2000);
  add_blocks(last, "Other", "Unsafe_AllocateMemory0", 100 * kMB, 100);
  for (int step = 1; step <= kSteps; ++step) {
    const Bytes grown_bytes = 100 * kMB * step / kSteps;
    last.timeline.push_back({.time_ns = step * kStepNs,
                             .rss_bytes = step == 1001 ? 789 * kMB : 70 * kMB + 7 * grown_bytes,
                             .gc_count = step / 100,
                             .threads = 3,
                             .categories = {{"Java Heap", 64 * kMB},
                                            {"Thread", 2 * kMB},
                                            {"Zlib", 24 * kMB + 4 * grown_bytes},
                                            {"Lib app", 2 * grown_bytes},
                                            {"Other", grown_bytes}}});
  }
  last.resident = {.rss_bytes = 770 * kMB,
                   .rows = {{RowKind::category, "Zlib", 420 * kMB},
                            {RowKind::category, "Lib app", 200 * kMB},
                            {RowKind::category, "Other", 100 * kMB},
                            {RowKind::library, "/jdk/libjvm.so", 20 * kMB},
                            {RowKind::file, "/jdk/libjvm.so", 10 * kMB}}};
  for (int file = 0; file < 20; ++file) {
    last.resident.rows.push_back({RowKind::file, fmt::format("/data/{}", file), kMB});
  }
  last.cgroup = {.version = 2,
                 .limit_bytes = 800 * kMB,
                 .charge_bytes = 760 * kMB,
                 .process_bytes = 720 * kMB,
                 .page_cache_bytes = 40 * kMB};
  last.holder_search = HolderSearch();
  last.holders = {{BlockState::held,
                   "Zlib",
                   424 * kMB,
                   8500,
                   "java.util.zip.Deflater",
                   {"App.streams"},
                   RootKind::static_field},
                  {BlockState::lost, "Lib app", 200 * kMB, 2000}};
  return {first, last};
}

void check_opening(Browser& browser) {
  CHECK_THAT(browser("text .overview"),
             !contains("(none)") && contains("Committed since the first dump+700.0MB"));
  CHECK(
      browser("text #limit .warning") ==
      "The cgroup is charged 760.0MB, 95.0% of its limit of 800.0MB. The kernel cannot drop 720.0MB of it.");
  CHECK(browser("text #limit .key > span") ==
        "Zlib 420.0MB|Lib app 200.0MB|Other 100.0MB|Page Cache 40.0MB|Free 40.0MB");
  CHECK_THAT(browser("text .finding dd"), contains("App.leak(App.java:7)|App.streams (static) > Deflater|") &&
                                              contains("no pointer to it is left|cache_put in libapp.so"));
  CHECK(browser("eval document.querySelectorAll('.finding').length") == "3");
  CHECK(browser("eval document.querySelector('.finding dl').getBoundingClientRect().bottom < innerHeight") ==
        "true");

  browser(
      "eval addEventListener('copy', event => window.copied = event.clipboardData.getData('text/plain'))");
  browser("click .finding .controls > button:last-child");
  CHECK_THAT(browser("eval JSON.stringify(copied)"), contains("Zlib: Growth ") && contains("MB (16.") &&
                                                         contains("\\nYour line: App.leak(App.java:7)\\n"));
  browser("click .finding summary");
  browser("click .finding > p");
  CHECK(browser("eval document.querySelector('.finding details').open") == "true");
}

void check_views(Browser& browser) {
  browser("click .finding .controls > button");
  CHECK_THAT(
      browser("text .flame button"),
      contains("App.leak(App.java:7) 418.0MB|Deflater.<init>(Deflater.java:206) 418.0MB|example 418.0MB"));
  for (const char* card : {"0", "1", "2"}) {
    browser(fmt::format(
        "eval showInFlameGraph(document.querySelectorAll('.finding dd:last-child')[{}].textContent)", card));
    CHECK_FALSE(browser("text .flame .match").empty());
  }
  browser("click #flame .tabs button:nth-child(3)");
  CHECK_THAT(browser("text .flame button"),
             contains("[held] 424.0MB|App.streams (static) 424.0MB|Deflater") && contains("[lost] 200.0MB"));

  CHECK_THAT(browser("text #resident tbody tr"), contains("|/jdk/libjvm.so30.0MB3.9%library|/data/"));
  CHECK(browser("text #resident tfoot td:nth-child(-n+2)") == "12 more|12.0MB|RSS|770.0MB");
}

void check_day(Browser& browser) {
  const std::string chart = "eval Object.values(Chart.instances)[0]";
  const std::string ticks = chart + ".scales.x.ticks.map(tick => tick.label)";
  CHECK(browser(ticks) == "2023-11-15,06:00,12:00,18:00");
  CHECK(browser("text #timeline .key > span") == "Dump|Dump at a threshold|Collections");
  const std::string rss = chart + ".data.datasets.find(each => each.label === 'RSS').data";
  CHECK(std::stoi(browser(rss + ".length")) <= 2002);
  CHECK(browser(rss + ".filter(point => point.y === 789 << 20).length") == "1");

  browser("drag canvas 0.7 0.4");
  CHECK(browser("text .range td:first-child") == "Zlib|Lib app|Other");
  CHECK(browser(ticks) != "2023-11-15,06:00,12:00,18:00");
  browser("click #timeline .controls button");
  CHECK(browser("text .range").empty());
  CHECK(browser(ticks) == "2023-11-15,06:00,12:00,18:00");

  browser("eval document.querySelector('.chart').focus()");
  for (const char* key : {"Home", "Enter", "End", "Enter"}) {
    browser(std::string("key ") + key);
  }
  CHECK(browser("text .range h3") ==
        "From 2023-11-14 22:13:40 UTC (up 20s) to 2023-11-15 22:13:20 UTC (up 1d)");
  CHECK_THAT(browser("text .range p"),
             contains("to 790.0MB (+699.8MB)") && contains("Collections: 43.") && contains("to 770.0MB"));
}

void check_incident(Browser& browser) {
  const auto [first, last] = day_of_leaks();
  browser.open_report_of({browser.save(first, "first.json"), browser.save(last, "last.json")});
  check_opening(browser);
  check_views(browser);
  check_day(browser);
  browser("print report.pdf");
  CHECK(browser("eval document.querySelectorAll('details:not([open])').length") == "0");
  CHECK_THAT(browser("events"), Catch::Matchers::Equals(""));
}

void check_single_dump(Browser& browser) {
  Snapshot dump = example_snapshot();
  dump.timeline.clear();
  dump.sites.clear();
  dump.java_callers.clear();
  dump.cgroup.reset();
  dump.incomplete = true;
  dump.holder_search = {.partial = true, .undecided_bytes = 5 * kMB};
  browser.open_report_of({browser.save(dump, "single.json")});
  CHECK_THAT(browser("text nav a"), !contains("Limit") && !contains("Timeline") && !contains("Changes"));
  CHECK_THAT(browser("text #findings"), contains("This dump is incomplete") && !contains("No leak"));
  CHECK_THAT(browser("text #holders"), contains("5.0MB is undecided"));
  CHECK(browser("text #flame .tabs button").empty());

  // The earlier dump has no sites, which does not make them all new.
  dump.holder_search = HolderSearch();
  Snapshot later = example_snapshot();
  later.holder_search = {.partial = true};
  later.process.value().time_ns *= 2;
  browser.open_report_of({browser.save(dump, "single.json"), browser.save(later, "later.json")});
  CHECK(browser("text #flame .tabs button") == "Live|Native");
  CHECK_THAT(browser("text #holders header"), contains("in the earlier dump of 2023-11-14 22:14:20 UTC"));

  // As from `memstat inspect` of a process that it could not enter.
  browser.open_report_of(
      {browser.save({.process = dump.process, .resident = dump.resident}, "outside.json")});
  CHECK(browser("text nav a") == "Findings|Resident");
  CHECK_THAT(browser("text .overview, #findings"), contains("cannot show a cause") && !contains("Committed"));
}

void check_fall(Browser& browser) {
  Snapshot before = example_snapshot();
  Snapshot after = before;
  add_blocks(before, "Lib app", "cache_put", 16 * kMB, 10);
  add_blocks(after, "Zlib", "deflateInit2_", kMB, 10);
  after.process.value().time_ns *= 2;
  after.resident.rss_bytes -= 15 * kMB;
  browser.open_report_of({browser.save(before, "before.json"), browser.save(after, "after.json")});
  CHECK(browser("text #changes td:nth-child(-n+2)") ==
        "Lib app|-16.0MB|Zlib|+1.0MB|cache_put|-16.0MB|deflateInit2_|+1.0MB");
  CHECK_THAT(browser("text #changes > p"), contains("RSS from 70.0MB to 55.0MB (-15.0MB)"));
}

void check_nmt_reports(Browser& browser) {
  const std::string before = nmt_fixture_path("jdk21/summary-before.txt");
  browser.open_report_of({before});
  CHECK(browser("text nav a") == "Findings|Flame|Categories");
  browser.open_report_of({before, nmt_fixture_path("jdk21/summary-after.txt")});
  CHECK(browser("text nav a") == "Findings|Timeline|Changes|Flame|Categories");
  CHECK_THAT(browser("text #findings"), !contains("freed memory"));
  CHECK(browser("text #timeline output") == "At report 2");
}

}  // namespace

// One case, since starting the browser takes most of the time.
TEST_CASE("export: the HTML report works offline in a browser") {
  const auto node = find_program("node");
  const auto chromium = find_program("chromium");
  if (!node || !chromium) return;
  Browser browser(*node, *chromium);
  check_leak(browser);
  check_incident(browser);
  check_single_dump(browser);
  check_fall(browser);
  check_nmt_reports(browser);

  CHECK(browser("eval fetch('data:,').then(() => 'fetched', () => 'refused')") == "refused");
  CHECK_THAT(browser("events"), contains("Content Security Policy"));
  CHECK(browser.close() == 0);
}

TEST_CASE("export: an HTML report is of one process, and credits Chart.js") {
  TempDir folder;
  Snapshot other = example_snapshot();
  write_file(folder / "one.json", json_of(other));
  CHECK_THAT(run_memstat({"export", "--format", "html", folder / "one.json"}).out,
             contains("Chart.js Contributors") && contains("Permission is hereby granted"));

  ++other.process.value().pid;
  const Outcome outcome =
      run_memstat({"export", "--format", "html", folder / "one.json", "-"}, json_of(other));
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, contains("give the dumps of one process"));
}

}  // namespace memstat::test
