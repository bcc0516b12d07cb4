// The HTML report, in headless Chromium.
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
  browser("click #flame .controls button");
  CHECK(browser(share_of_java_stack) == "9.5");

  browser("click #flame input");
  browser("type .JAVA:");
  CHECK(browser("eval document.querySelectorAll('.flame .match').length") == "2");
  CHECK(browser("text #flame output") == "18.0MB match, 9.5% of all");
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
        "Findings|Timeline|Changes|Resident|Categories|Flame|Compilations|Queues|Regions|Notes");
  CHECK_THAT(browser("text .finding summary"), contains("Zlib"));
  CHECK_THAT(browser("text #changes tbody tr"), contains("Zlib+100.0MB24.0MB124.0MB+400"));
  CHECK_THAT(browser("text .legend button"), contains("Limit100.0MB") && contains("Zlib124.0MB"));
  CHECK_THAT(browser("text #resident"), contains("30.0MB of it is not real memory") &&
                                            contains("60.0MB85.7%") && !contains("Java Heap pages"));
  for (const char* part : {"h1", "#resident", "#categories", "#compilations", "#notes"}) {
    CHECK_THAT(browser(std::string("text ") + part), contains(shown));
  }
  CHECK(browser(kChartIsPainted) == "true");
  browser("click canvas");
  CHECK_THAT(browser("eval new Promise(requestAnimationFrame).then(() => "
                     "Chart.instances[0].tooltip.body.map(each => each.lines))"),
             contains("Zlib: 24.0MB") && contains("RSS: 70.0MB"));
  check_sorting(browser);
  check_flame_graph(browser);

  browser("width 360");
  CHECK(browser(kChartIsPainted) == "true");
  CHECK(browser("eval document.documentElement.scrollWidth <= 360") == "true");
  CHECK_THAT(browser("events"), Catch::Matchers::Equals(""));
}

void check_nmt_reports(Browser& browser) {
  const std::string before = nmt_fixture_path("jdk21/summary-before.txt");
  browser.open_report_of({before});
  CHECK(browser("text nav a") == "Findings|Categories|Flame");
  browser.open_report_of({before, nmt_fixture_path("jdk21/summary-after.txt")});
  CHECK(browser("text nav a") == "Findings|Timeline|Changes|Categories|Flame");
}

}  // namespace

// One case, since starting the browser takes most of the time.
TEST_CASE("export: the HTML report works offline in a browser") {
  const auto node = find_program("node");
  const auto chromium = find_program("chromium");
  if (!node || !chromium) return;
  Browser browser(*node, *chromium);
  check_leak(browser);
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
