// Runs the manual's examples as they are printed, and holds them to the output that is shown.
#include <memory>
#include <regex>
#include <sstream>

#include "report/strings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

std::string replace(const std::string& text, const std::string& pattern, const std::string& by) {
  return std::regex_replace(text, std::regex(pattern), by);
}

// Figures and line breaks differ from run to run.
std::string words_of(const std::string& text) {
  return replace(replace(text, R"([0-9][0-9.]*(m?s\b|[KMG]?B)?)", "#"), R"(\s+)", " ");
}

// Someone who types a page's commands, while the program leaks between each two.
class Reader {
 public:
  explicit Reader(const Jdk& jdk)
      : variables_{{"PATH", memstat_path().parent_path().string() + ":" + (jdk.home / "bin").string() + ":" +
                                std::getenv("PATH")},
                   {"LD_LIBRARY_PATH", shim_path().parent_path()}} {
    const std::string classes = fs::read_symlink("/proc/self/exe").parent_path();
    REQUIRE(run(shell("mkdir dumps && cp '" + classes + "'/*.class . && jar cfe app.jar Orders *.class"))
                .status == 0);
  }

  void type(const std::string& printed) {
    CAPTURE(printed);
    const std::string line = replace(replace(printed, " /dumps", " dumps"), "interval 60s", "interval 200ms");
    const bool is_start = line.find("java -jar app.jar") != std::string::npos;
    if (is_start || !jvm_) {
      jvm_ = std::make_unique<Process>(shell("exec env " + (is_start ? line : "java -jar app.jar")));
      jvm_->await_line("exported");
    }
    if (line.find("--interval") != std::string::npos) await_file("dumps/app.1.txt");
    const std::string pid = std::to_string(jvm_->pid());
    const int times = is_start ? 0 : 1 + static_cast<int>(line.find("# twice") != std::string::npos);
    for (int time = 1; time <= times; ++time) {
      jvm_->send();
      jvm_->await_line("exported");
      last_ = run(shell(replace(line, "PID", pid)));
      INFO(last_.err);
      REQUIRE(last_.status == (last_.out.find("\nFAIL ") == std::string::npos ? 0 : 1));
      if (line.starts_with("kill")) await_file("memstat." + pid + "." + std::to_string(time) + ".txt");
    }
  }

  void expect(const std::string& line) const {
    if (line != "...") CHECK_THAT(words_of(" " + last_.out), contains(words_of(line)));
  }

 private:
  Command shell(const std::string& script) const {
    return {.arguments = {"bash", "-c", script}, .environment = variables_, .directory = folder_.path()};
  }
  void await_file(const std::string& name) {
    jvm_->await(name, [&] { return fs::exists(folder_ / name); });
  }

  TempDir folder_;
  Variables variables_;
  std::unique_ptr<Process> jvm_;
  Outcome last_;
};

}  // namespace

TEST_CASE("the manual's examples run, and print what it shows") {
  for (const Jdk& jdk : jdks({17})) {
    for (const char* page : {"README.md", "docs/now.md", "docs/killed.md"}) {
      CAPTURE(page);
      Reader reader(jdk);
      std::istringstream lines(read_file(source_dir() / page));
      std::string fence;
      int commands = 0;
      for (std::string line; std::getline(lines, line);) {
        if (line.starts_with("```")) {
          fence = line;
        } else if (fence == "```sh") {
          reader.type(line);
          ++commands;
        } else if (fence == "```text") {
          reader.expect(line);
        }
      }
      CHECK(commands >= 3);
    }
  }
}

TEST_CASE("the manual's links lead somewhere") {
  std::vector<fs::path> pages(fs::directory_iterator(source_dir() / "docs"), {});
  pages.insert(pages.end(),
               {source_dir() / "README.md", source_dir() / "CONTRIBUTING.md", source_dir() / "CHANGELOG.md"});
  const std::regex link(R"(\]\(([^):#]*)#?([^):]*)\))");
  for (const fs::path& page : pages) {
    const std::string text = page.extension() == ".md" ? read_file(page) : "";
    for (std::sregex_iterator found(text.begin(), text.end(), link); found != std::sregex_iterator();
         ++found) {
      CAPTURE(page, found->str());
      const fs::path target = found->length(1) == 0 ? page : page.parent_path() / found->str(1);
      CHECK(fs::exists(target));
      if (found->length(2) == 0 || !fs::exists(target)) continue;
      const std::string headings = replace(lowercase(read_file(target)), "[`',.:]", "");
      CHECK(replace(headings, " ", "-").find("#-" + found->str(2) + "\n") != std::string::npos);
    }
  }
}

}  // namespace memstat::test
