// The gate on real JVMs.
#include <sstream>

#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

// The page's sh blocks, and the `run: |` blocks of its workflow but the one that builds memstat.
std::vector<std::string> scripts_of(const std::string& page) {
  std::vector<std::string> scripts;
  std::istringstream lines(page);
  std::string block_end;
  for (std::string line; std::getline(lines, line);) {
    if (!block_end.empty() && line.starts_with(block_end)) block_end.clear();
    if (!block_end.empty() && !line.starts_with("```")) scripts.back() += line + "\n";
    if (line.starts_with("```")) block_end.clear();
    if (line != "```sh" && !line.ends_with("run: |")) continue;
    block_end = line == "```sh" ? "```" : "      - ";
    scripts.emplace_back();
  }
  std::erase_if(scripts,
                [](const std::string& script) { return script.find("scripts/build") != std::string::npos; });
  return scripts;
}

}  // namespace

TEST_CASE("the CI page's commands learn a budget and catch a leak", "[full]") {
  for (const Jdk& jdk : jdks({21})) {
    const TempDir project;
    fs::create_directory(project / "target");
    REQUIRE(run({.arguments = {jdk.tool("jar"), "cfe", project / "target/workload.jar", "Service",
                               "Service.class"},
                 .directory = build_dir() / "tests/jvm"})
                .status == 0);
    const auto run_script = [&](const std::string& script, const char* leak) {
      const std::string path = memstat_path().parent_path().string() + ":" + jdk.tool("") + ":/usr/bin:/bin";
      return run(
          {.arguments = {"bash", "-euo", "pipefail", "-c", script},
           .environment = {{"PATH", path}, {"GITHUB_STEP_SUMMARY", project / "summary.md"}, {"LEAK", leak}},
           .directory = project.path(),
           .timeout = std::chrono::seconds(400)});
    };
    const std::vector<std::string> scripts = scripts_of(read_file(source_dir() / "docs/ci.md"));
    REQUIRE(scripts.size() == 5);
    // As Surefire forks its JVM.
    REQUIRE(run(with_shim({.arguments = {"/bin/sh", "-c", "cd . && \"$0\" -version", jdk.tool("java")},
                           .environment = {{"MEMSTAT_AT_EXIT", "1"},
                                           {"MEMSTAT_OUTPUT", project / "target/memstat.%p"}}}))
                .status == 0);
    for (const std::string& script : scripts) {
      const Outcome outcome = run_script(script, "");
      CAPTURE(script, outcome.out, outcome.err);
      REQUIRE(outcome.status == 0);
    }
    CHECK_THAT(read_file(project / "summary.md"), contains("Within budget"));

    for (const auto& [leak, name] : {std::pair("deflaters", "Zlib"), std::pair("buffers", "Other")}) {
      CHECK(run_script(scripts[1] + scripts[2], leak).status == 1);
      CHECK_THAT(read_file(project / "summary.md"), contains(std::string("**Over the limit:** ") + name));
    }
    CHECK(run_script(scripts[3], "").status == 1);
  }
}

TEST_CASE("our dump and the same JVM's NMT report compare as equals") {
  for (const Jdk& jdk : jdks({8, 25})) {
    CAPTURE(jdk.version);
    Host host(
        {.arguments = jdk.java({"-XX:NativeMemoryTracking=summary", "-XX:+UseG1GC", "-Xmx128m"}, {"Leak"})});
    host.await_line("before");
    host.send();
    host.await_line("after");
    const std::string nmt =
        run({.arguments = {jdk.tool("jcmd"), std::to_string(host.pid()), "VM.native_memory"}}).out;
    host.dump();
    const Outcome outcome = run_memstat(
        {"diff", "-", host.dump_path(1), "--max-growth", "Total=5%", "--max-growth", "Internal=1MB"}, nmt);
    CAPTURE(outcome.out, outcome.err);
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, contains("cannot see such memory") && contains("Zlib (25."));
    CHECK_THAT(outcome.out, !contains(" includes "));
  }
}

}  // namespace memstat::test
