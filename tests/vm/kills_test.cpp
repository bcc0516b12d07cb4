// The cases of cases.sh, under a real kernel's limits. They share one boot, which is why they are one test.
// VM_CASES="zlib swap" narrows them. VM_RESULTS=FOLDER keeps their dumps, and uses those that are there.
#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "analyzer/read/json_reader.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/host.hpp"
#include "tests/support/jdk.hpp"

namespace memstat::test {
namespace {

using Json = nlohmann::json;

constexpr int kNotInstalled = 77;
constexpr Bytes kLimitBytes = 128 * kMB;

struct Answer {
  Json json;
  std::string text;

  const Json& first() const { return json.at("findings").at(0); }
  const Json& limit() const { return json.at("limit"); }

  // "growth Zlib, ..."
  std::string alarms() const {
    std::string list;
    for (const Json& finding : json.at("findings")) {
      if (finding.at("levelled") == true) continue;
      list += (list.empty() ? "" : ", ") + finding.value("kind", "") + " " + finding.value("owner", "");
    }
    return list;
  }
};

// What one case left.
class Results {
 public:
  explicit Results(fs::path folder) : folder_(std::move(folder)) {}

  std::string file(const std::string& name) const { return read_file(folder_ / name); }
  bool has_dump(int number) const { return fs::exists(path_of(number)); }
  Snapshot dump(int number) const { return read_json(read_file(path_of(number))); }

  Answer explain(const std::vector<int>& numbers) const {
    Arguments arguments = {"explain"};
    for (const int number : numbers) {
      arguments.push_back(path_of(number));
    }
    std::string text;
    // As one line, since it is wrapped.
    for (const char letter : run_memstat(arguments).out) {
      if (std::isspace(letter) == 0 || !text.ends_with(' ')) text += letter == '\n' ? ' ' : letter;
    }
    arguments.insert(arguments.end(), {"--format", "json"});
    return {Json::parse(run_memstat(arguments).out), text};
  }

 private:
  fs::path path_of(int number) const { return folder_ / ("dump." + std::to_string(number) + ".json"); }

  fs::path folder_;
};

void check_killed(const Results& results) {
  CHECK(results.file("status") == "137\n");
  CHECK_THAT(results.file("memory.events"), contains("oom_kill 1"));
}

// "Unknown" takes whatever the others leave, so it is they that must add up.
void check_parts(const Answer& answer, const Snapshot& dump, const std::string& largest) {
  const Bytes charge_bytes = dump.cgroup.value().charge_bytes;
  Bytes all_bytes = 0;
  Bytes named_bytes = 0;
  for (const Json& part : answer.limit().at("parts")) {
    all_bytes += part.at("bytes").get<Bytes>();
    if (part.at("owner") != "Unknown") named_bytes += part.at("bytes").get<Bytes>();
  }
  CHECK(answer.limit().at("charged_bytes") == charge_bytes);
  CHECK(all_bytes == charge_bytes);
  CHECK(charge_bytes - named_bytes <= charge_bytes / 50);
  CHECK(answer.limit().at("parts").at(0).at("owner") == largest);

  // explain scales down parts that come to too much, so the dump's own are held to the same bound.
  const Cgroup parts = dump.cgroup.value();
  CHECK(std::abs(parts.process_bytes + parts.other_processes_bytes + parts.page_cache_bytes +
                 parts.shared_memory_bytes + parts.kernel_bytes.value() - charge_bytes) <= charge_bytes / 50);
}

// Both threshold dumps together, and each alone, must give the one alarm.
void check_kill(const Results& results, const std::string& kind, const std::string& owner,
                const std::string& words) {
  check_killed(results);
  const std::string alarm = kind + " " + owner;
  for (const std::vector<int>& numbers : {std::vector{1, 2}, {1}, {2}}) {
    const Snapshot last = results.dump(numbers.back());
    const Answer answer = results.explain(numbers);
    CAPTURE(numbers, answer.text);
    CHECK(last.process.value().trigger == Trigger::threshold);
    CHECK(answer.alarms() == alarm);
    CHECK_THAT(answer.text,
               contains("of its limit of 128.0MB:") && contains("the kernel kills") && contains(words));
    CHECK(answer.limit().at("limit_bytes") == kLimitBytes);
    CHECK(answer.limit().at("seconds_left").is_number());
    check_parts(answer, last, owner);
  }
}

void zlib(const Results& results) {
  check_kill(results, "growth", "Zlib", "Call end() on each Deflater");
  const Json finding = results.explain({1, 2}).first();
  CHECK_THAT(finding.value("app_method", ""), contains("Kills.compress"));
  CHECK(finding.at("bytes") > category(results.dump(2), "Zlib").committed_bytes / 10 * 9);
}

// The kill may cut the second dump's search short.
void holders(const Results& results) {
  check_kill(results, "growth", "Zlib", "Call end() on each Deflater");
  const Answer answer = results.explain({1, 2});
  CAPTURE(answer.text);
  CHECK(answer.first().at("state") == "held");
  CHECK(answer.first().at("held_by") == "Kills.deflaters");
}

void tmpfs(const Results& results) {
  check_kill(results, "outside-process", "Shared Memory", "files in /dev/shm/spool, such as batch-");
}

void threads(const Results& results) {
  check_kill(results, "growth", "Thread", "The pool \"session\"");
  CHECK(results.dump(2).cgroup.value().other_processes_bytes == 0);
}

void heap(const Results& results) {
  check_kill(results, "growth", "Java Heap",
             "too small for the JVM's flags: the heap may grow to 600.0MB (-Xmx)");
  CHECK(results.explain({1, 2}).limit().at("needed_bytes") > 620 * kMB);
}

void swap(const Results& results) {
  check_killed(results);
  const Snapshot swapped = results.dump(1);
  const Snapshot back = results.dump(2);
  CHECK(swapped.resident.swap_bytes > 40 * kMB);
  CHECK(resident_bytes(swapped, RowKind::category, "Zlib") < 10 * kMB);
  // Each of 700 Deflaters has cleared its 64 KB table.
  CHECK(resident_bytes(back, RowKind::category, "Zlib") > 700 * (64 * kKB));
  CHECK(resident_bytes(back, RowKind::allocator) < 8 * kMB);

  // The threshold gives one dump as memory fills, and one as swap does.
  const Cgroup full = results.dump(4).cgroup.value();
  CHECK(full.swap_bytes > 48 * kMB);
  CHECK(std::abs(full.swap_bytes.value() + full.swap_left_bytes.value() - 96 * kMB) < kMB);
  for (const std::vector<int>& numbers : {std::vector{1}, {3, 4}, {1, 2, 3, 4}}) {
    const Answer answer = results.explain(numbers);
    CAPTURE(numbers, answer.text);
    CHECK(answer.first().at("kind") == "growth");
    CHECK(answer.first().at("owner") == "Zlib");
    CHECK_THAT(answer.text, contains("is in swap") && !contains("allocator-retention"));
  }
}

void children(const Results& results) {
  const Snapshot dump = results.dump(1);
  const Answer answer = results.explain({1});
  CAPTURE(answer.text);
  CHECK(dump.cgroup.value().charge_bytes < 48 * kMB);
  CHECK(answer.alarms() == "outside-process Other Processes");
  CHECK_THAT(answer.text, contains("processes named dd") && contains("Above memory.high, 48.0MB"));
  check_parts(answer, dump, "Other Processes");
}

void names(const Results& results) {
  const Snapshot dump = results.dump(1);
  const Answer answer = results.explain({1});
  CAPTURE(answer.text);
  CHECK(dump.cgroup.value().reclaimable_slab_bytes > 16 * kMB / 100 * 70);
  CHECK(dump.process.value().trigger == Trigger::signal);
  CHECK_FALSE(results.has_dump(2));
  CHECK(answer.alarms().empty());
  CHECK_THAT(answer.text, contains("the kernel drops before it kills"));
}

struct Case {
  std::string name;
  void (*check)(const Results&);
};

std::vector<Case> chosen_cases() {
  std::vector<Case> cases = {
      {"zlib", zlib}, {"tmpfs", tmpfs},       {"threads", threads}, {"heap", heap},
      {"swap", swap}, {"children", children}, {"names", names},     {"holders", holders},
  };
  if (const char* choice = std::getenv("VM_CASES")) {
    std::erase_if(cases, [&](const Case& each) {
      return (" " + std::string(choice) + " ").find(" " + each.name + " ") == std::string::npos;
    });
  }
  return cases;
}

}  // namespace

TEST_CASE("what fills a real cgroup is explained from its threshold dumps", "[full]") {
  const std::vector<Case> cases = chosen_cases();
  REQUIRE_FALSE(cases.empty());
  const TempDir scratch;
  const char* kept = std::getenv("VM_RESULTS");
  const fs::path out = kept != nullptr ? fs::absolute(kept) : scratch.path();
  for (const Jdk& jdk : jdks({21})) {
    Arguments missing;
    for (const Case& each : cases) {
      if (!fs::exists(out / each.name)) missing.push_back(each.name);
    }
    if (!missing.empty()) {
      missing.insert(missing.begin(), {source_dir() / "tests/vm/boot.sh", out, shim_path(), jdk.home});
      const Outcome boot = run({.arguments = missing, .timeout = std::chrono::seconds(580)});
      if (boot.status == kNotInstalled) return skip_unless_ci("there is no VM; scripts/install-vm adds it");
      CAPTURE(boot.out, boot.err);
      REQUIRE(boot.status == 0);
    }
    for (const auto& [name, check] : cases) {
      const Results results(out / name);
      CAPTURE(name, results.file("output"));
      CHECK_NOTHROW(check(results));
    }
  }
}

}  // namespace memstat::test
