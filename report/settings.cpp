#include "report/settings.hpp"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "report/edit_distance.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

using Text = std::string_view;

template <class Value>
std::optional<Value> parse_choice(Text text, std::initializer_list<std::pair<Text, Value>> choices) {
  std::string name = lowercase(text);
  for (const auto& [choice, value] : choices) {
    if (choice == name) return value;
  }
  return std::nullopt;
}

std::optional<bool> parse_switch(Text text) {
  return parse_choice<bool>(text, {{"1", true},
                                   {"on", true},
                                   {"true", true},
                                   {"yes", true},
                                   {"0", false},
                                   {"off", false},
                                   {"false", false},
                                   {"no", false}});
}

bool is_off(Text text) {
  return parse_switch(text) == false || lowercase(text) == "none";
}

std::optional<int> parse_integer(Text text, int least, int most) {
  int number = 0;
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  if (number < least || number > most) return std::nullopt;
  return number;
}

// Left out: KILL and STOP, which cannot be caught, and the faults, from which a handler cannot just return.
constexpr std::pair<Text, int> kSignals[] = {
    {"hup", SIGHUP},   {"int", SIGINT},   {"quit", SIGQUIT}, {"usr1", SIGUSR1},     {"usr2", SIGUSR2},
    {"pipe", SIGPIPE}, {"alrm", SIGALRM}, {"term", SIGTERM}, {"stkflt", SIGSTKFLT}, {"chld", SIGCHLD},
    {"cont", SIGCONT}, {"tstp", SIGTSTP}, {"ttin", SIGTTIN}, {"ttou", SIGTTOU},     {"urg", SIGURG},
    {"xcpu", SIGXCPU}, {"xfsz", SIGXFSZ}, {"prof", SIGPROF}, {"vtalrm", SIGVTALRM}, {"winch", SIGWINCH},
    {"io", SIGIO},     {"pwr", SIGPWR}};

std::optional<int> parse_signal(Text text) {
  if (is_off(text)) return 0;
  std::string lower = lowercase(text);
  Text name = lower;
  if (name.starts_with("sig")) name.remove_prefix(3);

  for (const auto& [known, number] : kSignals) {
    if (name == known || parse_integer(text, number, number)) return number;
  }
  if (name == "rtmin") return SIGRTMIN;
  if (name == "rtmax") return SIGRTMAX;
  bool from_first = name.starts_with("rtmin+");
  if (from_first || name.starts_with("rtmax-")) {
    auto steps = parse_integer(name.substr(6), 0, SIGRTMAX - SIGRTMIN);
    if (!steps) return std::nullopt;
    return from_first ? SIGRTMIN + *steps : SIGRTMAX - *steps;
  }
  return parse_integer(text, SIGRTMIN, SIGRTMAX);
}

std::optional<LogLevel> parse_log_level(Text text) {
  using enum LogLevel;
  return parse_choice<LogLevel>(text, {{"trace", trace},
                                       {"debug", debug},
                                       {"info", info},
                                       {"warn", warn},
                                       {"warning", warn},
                                       {"err", error},
                                       {"error", error},
                                       {"critical", critical},
                                       {"off", off}});
}

std::optional<Threshold> parse_threshold(Text text) {
  if (auto percent = parse_percent(text)) {
    if (*percent <= 0 || *percent > 100) return std::nullopt;
    return Threshold{.percent = percent};
  }
  // "80" is a percentage that lost its sign, not 80 bytes.
  auto bytes = parse_size(text);
  if (!bytes || *bytes == 0 || parse_integer(trim(text), 0, 100)) return std::nullopt;
  return Threshold{.bytes = *bytes};
}

std::optional<std::vector<Threshold>> parse_thresholds(Text text) {
  std::vector<Threshold> thresholds;
  if (is_off(text)) return thresholds;
  while (!text.empty()) {
    Text item = text.substr(0, text.find(','));
    auto threshold = parse_threshold(item);
    if (!threshold) return std::nullopt;
    thresholds.push_back(*threshold);
    text.remove_prefix(std::min(text.size(), item.size() + 1));
  }
  return thresholds;
}

template <class Value>
bool assign(Value& setting, std::optional<Value> value) {
  if (value) setting = std::move(*value);
  return value.has_value();
}

bool read_period(std::optional<std::chrono::milliseconds>& setting, Text text) {
  if (is_off(text)) return true;
  auto period = parse_duration(text);
  if (!period || period->count() == 0) return false;
  setting = period;
  return true;
}

// A folder gets the usual file name.
bool read_path(std::string& setting, Text text, Text usual_name) {
  setting = std::string(text).append(text.ends_with('/') ? usual_name : "");
  return true;
}

bool read_output(Settings& settings, Text text) {
  settings.print = false;
  return read_path(settings.output, text, Settings().output);
}

bool read_level(Settings& settings, Text text) {
  auto level = parse_choice<Level>(text, {{"summary", Level::summary}, {"detail", Level::detail}});
  if (level == Level::detail) settings.depth = 4;
  return assign(settings.level, level);
}

bool read_jit(Settings& settings, Text text) {
  Text name = text.substr(0, text.find(':'));
  auto mode = parse_choice<JitMode>(
      trim(name), {{"off", JitMode::off}, {"collect", JitMode::collect}, {"print", JitMode::print}});
  if (mode && name.size() < text.size()) settings.jit_pattern = trim(text.substr(name.size() + 1));
  return assign(settings.jit, mode);
}

bool read_holders(Settings& settings, Text text) {
  using enum HoldersMode;
  return assign(
      settings.holders,
      is_off(text) ? off : parse_choice<HoldersMode>(text, {{"threshold", threshold}, {"all", all}}));
}

bool read_holders_budget(Settings& settings, Text text) {
  const auto budget = parse_duration(text);
  return budget > std::chrono::milliseconds(0) && assign(settings.holders_budget, budget);
}

struct Variable {
  const char* name;
  const char* expected;
  bool (*read)(Settings&, Text);
};

constexpr const char* kSwitch = "1 or 0";

// OUTPUT changes the default of PRINT, and LEVEL that of DEPTH, so each comes before the other.
constexpr Variable kVariables[] = {
    {"MEMSTAT_OUTPUT", "a path", read_output},
    {"MEMSTAT_PRINT", kSwitch, [](Settings& s, Text text) { return assign(s.print, parse_switch(text)); }},
    {"MEMSTAT_LEVEL", "summary or detail", read_level},
    {"MEMSTAT_SCALE", "B, KB, MB or GB",
     [](Settings& s, Text text) { return assign(s.scale_bytes, parse_scale(text)); }},
    {"MEMSTAT_DEPTH", "a number from 1 to 64",
     [](Settings& s, Text text) { return assign(s.depth, parse_integer(text, 1, kMaxDepth)); }},
    {"MEMSTAT_SIGNAL", "none, or a signal that can be caught and is not a fault, such as USR2 or RTMIN+3",
     [](Settings& s, Text text) { return assign(s.signal, parse_signal(text)); }},
    {"MEMSTAT_AT_EXIT", kSwitch,
     [](Settings& s, Text text) { return assign(s.at_exit, parse_switch(text)); }},
    {"MEMSTAT_RULES", "a path", [](Settings& s, Text text) { return read_path(s.rules_file, text, ""); }},
    {"MEMSTAT_JIT", "off, collect or print, with an optional :PATTERN", read_jit},
    {"MEMSTAT_REGIONS", "off, or a period such as 10ms",
     [](Settings& s, Text text) { return read_period(s.regions_period, text); }},
    {"MEMSTAT_JAVA_STACKS", kSwitch,
     [](Settings& s, Text text) { return assign(s.java_stacks, parse_switch(text)); }},
    {"MEMSTAT_HOLDERS", "off, threshold or all", read_holders},
    {"MEMSTAT_HOLDERS_BUDGET", "a time such as 10s", read_holders_budget},
    {"MEMSTAT_INTERVAL", "off, or a period such as 60s",
     [](Settings& s, Text text) { return read_period(s.interval, text); }},
    {"MEMSTAT_KEEP", "a number from 1 to 1000000",
     [](Settings& s, Text text) { return assign(s.keep, parse_integer(text, 1, 1'000'000)); }},
    {"MEMSTAT_THRESHOLD", "percentages or sizes, such as 80%,95% or 2GB",
     [](Settings& s, Text text) { return assign(s.thresholds, parse_thresholds(text)); }},
    {"MEMSTAT_PROMETHEUS", "a path",
     [](Settings& s, Text text) { return read_path(s.prometheus_file, text, "memstat.%p.prom"); }},
    {"MEMSTAT_LOG_LEVEL", "trace, debug, info, warn, error, critical or off",
     [](Settings& s, Text text) { return assign(s.log_level, parse_log_level(text)); }},
};

}  // namespace

Settings read_settings(const Environment& environment, std::vector<BadSetting>& bad) {
  Settings settings;
  for (const Variable& variable : kVariables) {
    const char* value = environment(variable.name);
    Text text = value == nullptr ? Text() : trim(value);
    if (!text.empty() && !variable.read(settings, text)) {
      bad.push_back({variable.name, std::string(text), variable.expected});
    }
  }
  return settings;
}

std::optional<Text> misspelt_setting(Text variable) {
  if (std::ranges::any_of(kVariables, [&](const Variable& known) { return variable == known.name; }))
    return std::nullopt;
  const std::string typed = lowercase(variable);
  const auto edits_to = [&](const Variable& known) { return edit_distance(typed, lowercase(known.name)); };
  const Variable& nearest = *std::ranges::min_element(kVariables, {}, edits_to);
  // Two edits turn a user's own MEMSTAT_DIR or MEMSTAT_LIB into MEMSTAT_JIT.
  const std::size_t most_edits = Text(nearest.name).size() > Text("MEMSTAT_KEEP").size() ? 2 : 1;
  if (edits_to(nearest) > most_edits) return std::nullopt;
  return nearest.name;
}

}  // namespace memstat
