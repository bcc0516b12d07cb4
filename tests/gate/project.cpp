#include "tests/gate/project.hpp"

#include <fmt/format.h>

#include <cstdlib>

#include "tests/support/catch.hpp"
#include "tests/support/reports.hpp"

namespace memstat::test {

fs::path programs_jar() {
  return build_dir() / "tests/gate/programs.jar";
}

Command Project::command(const std::string& script, Variables variables) const {
  variables.insert({{"PATH", fmt::format("{}:{}/bin:{}", memstat_path().parent_path().string(),
                                         java_home_.string(), std::getenv("PATH"))},
                    {"JAVA_HOME", java_home_},
                    {"CLASSPATH", programs_jar()}});
  return {.arguments = {"bash", "-c", script},
          .environment = std::move(variables),
          .directory = folder_.path(),
          .timeout = std::chrono::seconds(400)};
}

Outcome Project::shell(const std::string& script, Variables variables) const {
  return run(command(script, std::move(variables)));
}

std::string Project::expect(int status, const std::string& script, Variables variables) const {
  const Outcome outcome = shell(script, std::move(variables));
  CAPTURE(script, outcome.out, outcome.err);
  REQUIRE(outcome.status == status);
  return outcome.err + outcome.out;
}

void Project::write_dump(const std::string& name, const Snapshot& dump) const {
  write_file(folder_ / name, json_of(dump));
}

std::string snippet_of_ci_page(const std::string& language) {
  const std::string page = read_file(source_dir() / "docs/ci.md");
  const std::string fence = "```" + language + "\n";
  const std::size_t start = page.find(fence);
  REQUIRE(start != std::string::npos);
  return page.substr(start + fence.size(), page.find("```\n", start + 1) - start - fence.size());
}

}  // namespace memstat::test
