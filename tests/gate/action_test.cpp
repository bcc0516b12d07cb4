// action.yml, and the commands of the CI page.
#include <sstream>

#include "report/strings.hpp"
#include "tests/gate/project.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/reports.hpp"

namespace memstat::test {
namespace {

// Runs the action's step as a runner would: each input goes into the variable that action.yml names for it.
std::string run_action(const Project& project, int status, const Variables& inputs,
                       Variables variables = {}) {
  std::string script;
  std::istringstream lines(read_file(source_dir() / "action.yml"));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("      run: ")) script = line.substr(line.find(':') + 1);
    for (const auto& [name, value] : inputs) {
      if (line.ends_with(": ${{ inputs." + name + " }}"))
        variables[std::string(trim(line.substr(0, line.find(':'))))] = value;
    }
  }
  variables.insert({{"GITHUB_ACTION_PATH", source_dir()}, {"RUNNER_TEMP", project / "."}});
  for (const char* name : {"GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"}) {
    variables[name] = project / name;
    write_file(project / name, "");
  }
  return project.expect(status, script, variables);
}

}  // namespace

TEST_CASE("action: actionlint accepts it, as the CI page uses it") {
  if (!find_program("actionlint")) return;
  const Project project;
  const std::string workflow = replaced(snippet_of_ci_page("yaml"), "OWNER/memstat@TAG", "./");
  fs::create_directories(project / ".github/workflows");
  fs::create_directory(project / ".git");
  fs::copy(source_dir() / "action.yml", project / "action.yml");
  write_file(project / ".github/workflows/memory.yml", workflow);
  project.expect(0, "actionlint");
  write_file(project / ".github/workflows/memory.yml", replaced(workflow, "package:", "pakage:"));
  CHECK_THAT(project.expect(1, "actionlint"), contains("input \"pakage\" is not defined"));
}

TEST_CASE("action: the CI page's commands learn a budget, and the action gates on it from a package",
          "[full]") {
  for (const Jdk& jdk : jdks({21})) {
    const Project project(jdk);
    project.expect(0, R"(mkdir -p target memstat-1/{bin,lib} && cp "$MEMSTAT" memstat-1/bin &&
        cp "$SHIM" memstat-1/lib && tar cf - memstat-1 | gzip -1 >'my package.tar.gz' &&
        jar xf "$CLASSPATH" && jar cfe target/workload.jar Job Job.class)",
                   {{"MEMSTAT", memstat_path()}, {"SHIM", shim_path()}});
    CHECK_THAT(project.expect(0, "set -e\n" + snippet_of_ci_page("sh")), contains("Within budget"));

    Variables inputs = {{"package", "my package.tar.gz"},
                        {"folder", "memory"},
                        {"run", "java -version\njava -jar 'target/workload.jar'"},
                        {"sha256", project.expect(0, "sha256sum my*.gz").substr(0, 64)}};
    run_action(project, 0, inputs);
    CHECK_THAT(read_file(project / "GITHUB_STEP_SUMMARY"), contains("Within budget"));
    project.expect(0, ". ./GITHUB_OUTPUT && \"$(cat GITHUB_PATH)/memstat\" show \"$dump\"");

    run_action(project, 1, inputs, {{"LEAK", "deflater"}});
    CHECK_THAT(read_file(project / "GITHUB_STEP_SUMMARY"),
               contains("**Over the limit:** Zlib") && contains("Job.export"));
    run_action(project, 2, inputs, {{"LEAK", "failure"}});
    CHECK_THAT(read_file(project / "GITHUB_STEP_SUMMARY"), contains("Not measured"));
    inputs["sha256"] = "00";
    CHECK_THAT(run_action(project, 2, inputs), contains("not the one given"));
  }
}

}  // namespace memstat::test
