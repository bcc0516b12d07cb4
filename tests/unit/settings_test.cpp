#include "report/settings.hpp"

#include "report/output_path.hpp"
#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace memstat::test {
namespace {

using namespace std::chrono_literals;

Settings settings_from(const Variables& variables, std::vector<BadSetting>& bad) {
  return read_settings(
      [&](const char* name) { return variables.contains(name) ? variables.at(name).c_str() : nullptr; }, bad);
}

Settings good_settings(const Variables& variables) {
  std::vector<BadSetting> bad;
  Settings settings = settings_from(variables, bad);
  CHECK(bad.empty());
  return settings;
}

}  // namespace

TEST_CASE("settings: each variable is read") {
  Settings settings = good_settings({{"MEMSTAT_OUTPUT", "/dumps/"},
                                     {"MEMSTAT_SCALE", "mb\r"},
                                     {"MEMSTAT_AT_EXIT", "true"},
                                     {"MEMSTAT_RULES", "rules.toml"},
                                     {"MEMSTAT_JIT", "print:java.lang.String::*"},
                                     {"MEMSTAT_REGIONS", "10ms"},
                                     {"MEMSTAT_JAVA_STACKS", "1"},
                                     {"MEMSTAT_INTERVAL", "1.5m"},
                                     {"MEMSTAT_KEEP", "3"},
                                     {"MEMSTAT_THRESHOLD", "80%, 2g"},
                                     {"MEMSTAT_PROMETHEUS", "app.prom"},
                                     {"MEMSTAT_LOG_LEVEL", "DEBUG"}});
  CHECK(settings.output == "/dumps/memstat.%p.%n");
  CHECK(settings.scale_bytes == kMB);
  CHECK(settings.at_exit);
  CHECK(settings.rules_file == "rules.toml");
  CHECK(settings.jit == JitMode::print);
  CHECK(settings.jit_pattern == "java.lang.String::*");
  CHECK(settings.regions_period == 10ms);
  CHECK(settings.java_stacks);
  CHECK(settings.interval == 90s);
  CHECK(settings.keep == 3);
  CHECK(settings.thresholds == std::vector<Threshold>{{.percent = 80}, {.bytes = 2 * kGB}});
  CHECK(settings.prometheus_file == "app.prom");
  CHECK(settings.log_level == LogLevel::debug);
}

TEST_CASE("settings: some defaults follow other settings") {
  CHECK(good_settings({{"MEMSTAT_OUTPUT", ""}}).print);
  CHECK_FALSE(good_settings({{"MEMSTAT_OUTPUT", "x"}}).print);
  CHECK(good_settings({{"MEMSTAT_OUTPUT", "x"}, {"MEMSTAT_PRINT", "1"}}).print);
  CHECK(good_settings({}).depth == 1);
  CHECK(good_settings({{"MEMSTAT_LEVEL", "detail"}}).depth == 4);
  CHECK(good_settings({{"MEMSTAT_LEVEL", "detail"}, {"MEMSTAT_DEPTH", "2"}}).depth == 2);
}

TEST_CASE("settings: signals go by name or number") {
  auto [text, number] = GENERATE(table<std::string, int>({{"USR1", SIGUSR1},
                                                          {"sigusr1", SIGUSR1},
                                                          {std::to_string(SIGHUP), SIGHUP},
                                                          {"SIGRTMIN+3", SIGRTMIN + 3},
                                                          {"RTMAX-1", SIGRTMAX - 1},
                                                          {"40", 40},
                                                          {"none", 0}}));
  CHECK(good_settings({{"MEMSTAT_SIGNAL", text}}).signal == number);
}

TEST_CASE("settings: a bad value is named and leaves the default") {
  auto [variable, value] = GENERATE(table<std::string, std::string>({
      {"MEMSTAT_SIGNAL", "KILL"},
      {"MEMSTAT_SIGNAL", "9"},
      {"MEMSTAT_SIGNAL", "SIGSEGV"},
      {"MEMSTAT_SIGNAL", "32"},
      {"MEMSTAT_SIGNAL", "RTMIN+99"},
      {"MEMSTAT_SCALE", "TB"},
      {"MEMSTAT_DEPTH", "0"},
      {"MEMSTAT_DEPTH", "65"},
      {"MEMSTAT_INTERVAL", "60"},
      {"MEMSTAT_INTERVAL", "0s"},
      {"MEMSTAT_THRESHOLD", "80%,95"},
      {"MEMSTAT_THRESHOLD", "101%"},
      {"MEMSTAT_JIT", "all:x"},
      {"MEMSTAT_PRINT", "maybe"},
  }));
  std::vector<BadSetting> bad;
  Settings settings = settings_from({{variable, value}}, bad);
  REQUIRE(bad.size() == 1);
  CHECK(bad[0].variable == variable);
  CHECK(bad[0].value == value);
  CHECK(settings.signal == SIGUSR2);
  CHECK(settings.scale_bytes == kKB);
  CHECK(settings.depth == 1);
  CHECK_FALSE(settings.interval);
  CHECK(settings.thresholds.empty());
  CHECK(settings.jit_pattern.empty());
  CHECK(settings.print);
}

TEST_CASE("settings: placeholders in a path are filled in") {
  ProcessInfo process{.pid = 42,
                      .host = "a/b",
                      .start_unix_ns = 1'709'251'190'000'000'000,
                      .time_ns = 9'500'000'000,
                      .dump_number = 7};
  CHECK(expand_path("d/%h.%p.%n.%t.%%p.%x%", process) == "d/a_b.42.7.20240229T235959Z.%p.%x%");
}

TEST_CASE("units: sizes are read as users type them") {
  CHECK(parse_size("4096") == 4096);
  CHECK(parse_size("10MB") == 10 * kMB);
  CHECK(parse_size(" 1.5 gb ") == 1536 * kMB);
  CHECK(parse_size("512k") == 512 * kKB);
  CHECK(parse_size("64Mi") == 64 * kMB);
  for (const char* text :
       {"", "MB", "-1MB", "1,5MB", "1e3", "1.2.3", "nan", "10 MBs", "5%", "99999999999GB"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_size(text));
  }
}

TEST_CASE("units: amounts are rounded for people, and as NMT does") {
  CHECK(format_size(1023) == "1023B");
  CHECK(format_size(kMB - 1) == "1.0MB");
  CHECK(format_size_change(-1536 * kMB) == "-1.5GB");
  CHECK(format_size_change(25 * kMB) == "+25.0MB");
  CHECK(format_duration(307'000'000'000) == "5m07s");
  CHECK(format_in_scale(511, kKB) == "0KB");
  CHECK(format_in_scale(512, kKB) == "1KB");
  CHECK(format_in_scale(-512, kKB) == "-1KB");
  CHECK(format_in_scale(512, 1) == "512");
}

}  // namespace memstat::test
