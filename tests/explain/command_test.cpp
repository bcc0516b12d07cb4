// memstat explain: its inputs and its two formats.
#include <nlohmann/json.hpp>

#include "report/json_writer.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"
#include "tests/support/snapshots.hpp"

namespace memstat::test {
namespace {

// Zlib grows by 100MB a minute, from a method with an awkward name.
std::string write_dump(const TempDir& folder, int minute, std::int64_t pid = 7) {
  const Bytes bytes = 100 * kMB * minute;
  const Snapshot dump{
      .process =
          ProcessInfo{.pid = pid, .host = "pod", .program = "java", .time_ns = minute * 60'000'000'000},
      .categories = {{.name = "Zlib", .committed_bytes = bytes}},
      .java_callers = {{.category = "Zlib", .frames = {kAwkwardName}, .bytes = bytes, .count = minute}}};
  std::string text;
  write_json(dump, [&](std::string_view piece) { text += piece; });
  const fs::path path = folder / (std::to_string(pid) + "." + std::to_string(minute) + ".json");
  write_file(path, text);
  return path;
}

std::string nmt(const std::string& name) {
  return source_dir() / "tests/fixtures/nmt" / name;
}

}  // namespace

TEST_CASE("explain sorts dumps, and counts a repeated one once") {
  const TempDir folder;
  const Outcome sorted =
      run_memstat({"explain", write_dump(folder, 1), write_dump(folder, 2), write_dump(folder, 3)});
  CHECK(sorted.status == 0);
  CHECK_THAT(sorted.out, contains("1. Zlib: growth, 200.0MB (1.7MB a second)"));
  CHECK_THAT(sorted.out, contains("\\x1b[2J") && !contains("\x1b"));
  CHECK(run_memstat({"explain", write_dump(folder, 3), write_dump(folder, 1), write_dump(folder, 3),
                     write_dump(folder, 2)})
            .out == sorted.out);
}

TEST_CASE("explain gives its findings as JSON") {
  const TempDir folder;
  const Outcome outcome =
      run_memstat({"explain", "--format", "json", write_dump(folder, 1), write_dump(folder, 3)});
  const nlohmann::json findings = nlohmann::json::parse(outcome.out).at("findings");
  REQUIRE(findings.size() == 1);
  CHECK(findings[0].at("kind") == "growth");
  CHECK(findings[0].at("owner") == "Zlib");
  CHECK(findings[0].at("bytes") == 200 * kMB);
  CHECK(findings[0].at("levelled") == false);
  CHECK(findings[0].at("state").is_null());
  CHECK(findings[0].at("java_method") == kAwkwardName);
}

TEST_CASE("explain refuses by name what is not of the same process") {
  const TempDir folder;
  for (const std::string& other :
       {write_dump(folder, 2, 8), nmt("jdk21/summary-after.txt"), nmt("absent.txt")}) {
    const Outcome outcome = run_memstat({"explain", write_dump(folder, 1), other});
    CHECK(outcome.status == 2);
    CHECK(outcome.out.empty());
    CHECK_THAT(outcome.err, contains("memstat: " + other));
  }
}

TEST_CASE("explain takes the run that was killed from the dumps of a restarted container") {
  const TempDir folder;
  Arguments arguments = {"explain"};
  // Dumps 1 to 3 are of a run that leaked, and 4 and 5 of the one that followed it.
  for (int number = 1; number <= 5; ++number) {
    const bool is_restarted = number > 3;
    const int minute = is_restarted ? number - 3 : number;
    const Snapshot dump{
        .process = ProcessInfo{.pid = 1,
                               .host = "pod",
                               .start_unix_ns = is_restarted ? 600 * kSecondNs : 0,
                               .time_ns = kSecondNs * 60 * minute,
                               .dump_number = number},
        .categories = {{.name = is_restarted ? "Other" : "Zlib", .committed_bytes = 100 * kMB * minute}}};
    std::string text;
    write_json(dump, [&](std::string_view piece) { text += piece; });
    write_file(arguments.emplace_back(folder / (std::to_string(number) + ".json")), text);
  }
  const Outcome outcome = run_memstat(arguments);
  CHECK(outcome.status == 0);
  CHECK_THAT(outcome.out, contains("1. Zlib: growth, 200.0MB") && contains("2 runs") && !contains("Other"));
}

TEST_CASE("explain takes the user's packages as they are typed") {
  const TempDir folder;
  const Snapshot dump{
      .process = ProcessInfo{.time_ns = kSecondNs},
      .categories = {{.name = "Zlib", .committed_bytes = kGB}},
      .java_callers = {
          {"Zlib", {"org.apache.mine.Job.run(Job.java:3)", "App.main(App.java:9)"}, "", kGB, 9}}};
  std::string text;
  write_json(dump, [&](std::string_view piece) { text += piece; });
  const auto with = [&](const std::string& package) {
    return run_memstat({"explain", "--format", "json", "--app-package", package, "-"}, text);
  };
  for (const std::string package :
       {"org.apache.mine", "org.apache.mine.*", "org/apache/mine/", "com.shop, org.apache.mine."}) {
    CAPTURE(package);
    CHECK(nlohmann::json::parse(with(package).out).at("findings").at(0).at("app_method") ==
          "org.apache.mine.Job.run(Job.java:3)");
  }
  CHECK(with("org.*.mine").status == 2);
  CHECK_THAT(with("*").err, contains("is not a package"));
}

TEST_CASE("explain does not clear a program of which it has seen one moment") {
  const TempDir folder;
  REQUIRE(run_memstat({"run", "--output", folder / "one", "--", "true"}).status == 0);
  CHECK_THAT(run_memstat({"explain", folder / "one.json"}).out,
             contains("too little to go on") && !contains("no growth"));
}

TEST_CASE("explain says what changed, and what a cut report cannot show") {
  const std::string whole = read_file(nmt("jdk21/summary-after.txt"));
  const std::string cut = whole.substr(0, whole.rfind('\n', whole.find("Code (reserved")));
  const nlohmann::json answer = nlohmann::json::parse(
      run_memstat({"explain", "--format", "json", nmt("jdk21/summary-before.txt"), "-"}, cut).out);
  CHECK_THAT(answer.at("overview").dump(), contains("from 127.6MB to 150.2MB") && contains("Thread +2.1MB") &&
                                               contains("+19.5MB is in the part that is cut off"));
  CHECK_THAT(answer.at("notes").dump(), contains("A report is cut off") && contains("NMT does not see zlib"));
}

TEST_CASE("explain's overview counts a category that the last report lacks") {
  CHECK_THAT(run_memstat({"explain", nmt("jdk21/summary-after.txt"), nmt("jdk21/summary-before.txt")}).out,
             contains("(-22.6MB)") && contains("Other -16.0MB"));
}

TEST_CASE("explain reads the JVM's own reports and diffs") {
  for (const std::string jdk : {"jdk08", "jdk11", "jdk17", "jdk21", "jdk25"}) {
    CAPTURE(jdk);
    const std::string finding = jdk == "jdk08" ? "1. Internal: growth, 16." : "1. Other: growth, 16.";
    const std::string after = nmt(jdk + "/summary-after.txt");
    CHECK_THAT(run_memstat({"explain", nmt(jdk + "/summary-before.txt"), after}).out,
               contains(finding) && !contains("\n2. "));
    CHECK_THAT(run_memstat({"explain", nmt(jdk + "/summary-diff.txt")}).out, contains(finding));
    CHECK_THAT(run_memstat({"explain", after}).out,
               contains("Nothing stands out") && contains("two or more") && !contains("no growth"));
  }
}

}  // namespace memstat::test
