// The shim's settings. The shim reads them from its environment, and `memstat run` checks its flags with
// them.
#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/usage.hpp"

namespace memstat {

enum class Level { summary, detail };
enum class JitMode { off, collect, print };
// Which of the dumps that the process takes itself say what holds each block.
enum class HoldersMode { off, threshold, all };
enum class LogLevel { trace, debug, info, warn, error, critical, off };

inline constexpr int kMaxDepth = 64;

// Holds the pid of the process that the settings were meant for; its children only inherit them.
inline constexpr const char* kRootPidVariable = "MEMSTAT_ROOT_PID";

// A percentage of the cgroup's limit, or a resident size.
struct Threshold {
  std::optional<double> percent;
  Bytes bytes = 0;
  bool operator==(const Threshold&) const = default;
};

struct Settings {
  std::string output = "memstat.%p.%n";
  bool print = true;
  Level level = Level::summary;
  Bytes scale_bytes = 1024;
  int depth = 1;
  // 0: none.
  int signal = SIGUSR2;
  bool at_exit = false;
  std::string rules_file;
  JitMode jit = JitMode::collect;
  // From "print:PATTERN" or "collect:PATTERN". Empty: every method.
  std::string jit_pattern;
  std::optional<std::chrono::milliseconds> regions_period;
  bool java_stacks = true;
  HoldersMode holders = HoldersMode::off;
  std::chrono::milliseconds holders_budget = std::chrono::seconds(10);
  std::optional<std::chrono::milliseconds> interval;
  int keep = 10;
  std::vector<Threshold> thresholds;
  // The file to rewrite for node_exporter, with the placeholders of `output`.
  std::string prometheus_file;
  LogLevel log_level = LogLevel::warn;
};

struct BadSetting {
  // "MEMSTAT_SCALE"
  std::string variable;
  std::string value;
  // "B, KB, MB or GB"
  std::string expected;
};

// Gives a variable's value, or null where it is not set.
using Environment = std::function<const char*(const char* variable)>;

// A bad value leaves its default in place and is added to `bad`.
Settings read_settings(const Environment& environment, std::vector<BadSetting>& bad);

// The setting that this variable's name is a slip away from. Others, such as a MEMSTAT_VERSION in a
// Dockerfile, are the user's own.
std::optional<std::string_view> misspelt_setting(std::string_view variable);

}  // namespace memstat
