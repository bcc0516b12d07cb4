// What a release has promised. tests/fixtures/release-1 has dumps that it wrote, and a list of what it
// offered.
#include <nlohmann/json.hpp>
#include <regex>
#include <set>
#include <sstream>

#include "report/settings.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace memstat::test {
namespace {

using Json = nlohmann::json;

std::string stored(const std::string& name) {
  return source_dir() / "tests/fixtures" / name;
}

const std::string kBefore = "release-1/dump.1.json";
const std::string kAfter = "release-1/dump.2.json";

std::vector<std::string> released(const std::string& kind, const std::string& command) {
  std::vector<std::string> names;
  std::istringstream lines(read_file(stored("release-1/interface.txt")));
  const std::string prefix = kind + " " + command + " ";
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(prefix)) names.push_back(line.substr(prefix.size()));
  }
  REQUIRE_FALSE(names.empty());
  return names;
}

void add_keys(const Json& json, const std::string& path, std::set<std::string>& keys) {
  keys.insert(path);
  if (!json.is_structured()) return;
  for (const auto& [key, value] : json.items()) {
    add_keys(value, (path.empty() ? "" : path + ".") + (json.is_array() ? "[]" : key), keys);
  }
}

void check_keys(const std::string& command, const std::string& output) {
  std::set<std::string> keys;
  add_keys(Json::parse(output), "", keys);
  for (const std::string& key : released("key", command)) {
    CAPTURE(command, key);
    CHECK(keys.contains(key));
  }
}

}  // namespace

TEST_CASE("every released flag and setting is still there") {
  for (const char* command : {"run", "dump", "top", "show", "diff", "budget", "explain", "export"}) {
    const std::string help = run_memstat({command, "--help"}).out;
    for (const std::string& flag : released("flag", command)) {
      CAPTURE(command, flag);
      CHECK(std::regex_search(help, std::regex("\n  (-\\w,)?" + flag + "[ ,=\n]")));
    }
  }
  std::set<std::string> asked;
  std::vector<BadSetting> bad;
  read_settings([&](const char* name) -> const char* { return asked.insert(name), nullptr; }, bad);
  for (const std::string& setting : released("setting", "-")) {
    CAPTURE(setting);
    CHECK(asked.contains(setting));
  }
}

TEST_CASE("a released dump opens whole") {
  for (const std::string& name : {kAfter, std::string("dump-v1.json")}) {
    const Json again = Json::parse(run_memstat({"show", "--format", "json", stored(name)}).out);
    for (const Json& change : Json::diff(Json::parse(read_file(stored(name))), again)) {
      CAPTURE(name, change.dump());
      REQUIRE(change["op"] == "add");
    }
  }
}

TEST_CASE("released dumps and budgets give the released keys and exit statuses") {
  const Outcome diff =
      run_memstat({"diff", "--format", "json", "--max-growth", "Zlib=1MB", stored(kBefore), stored(kAfter)});
  CHECK(diff.status == 1);
  check_keys("diff", diff.out);
  const Outcome explained = run_memstat({"explain", "--format", "json", stored(kBefore), stored(kAfter)});
  CHECK(explained.status == 0);
  check_keys("explain", explained.out);
  const auto gate_texts = [](const std::string& budget) {
    return run_memstat(
        {"diff", "--budget", budget, stored("release-1/dump.1.txt"), stored("release-1/dump.2.txt")});
  };
  // These dumps list no compilations, so that limit cannot be checked.
  CHECK(gate_texts(stored("budget-v1.toml")).status == 2);
  const TempDir folder;
  const std::string budget = read_file(stored("budget-v1.toml"));
  write_file(folder / "budget.toml", budget.substr(0, budget.find("[compilation]")));
  const Outcome text = gate_texts(folder / "budget.toml");
  CHECK(text.status == 1);
  CHECK_THAT(text.out, contains("FAIL Zlib"));
}

}  // namespace memstat::test
