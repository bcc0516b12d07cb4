#include "shim/runtime/config.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstring>

#include "shim/classify/attribution.hpp"
#include "shim/classify/user_rules.hpp"
#include "shim/elf/eh_frame.hpp"
#include "shim/hotspot/java/callers.hpp"
#include "shim/hotspot/jit/compilations.hpp"
#include "shim/hotspot/jit/watch.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/os/environment.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/runtime/log.hpp"

namespace memstat::dump {
namespace {

constexpr std::string_view kPrefix = "MEMSTAT_";

// Never destroyed: a dump can be taken after destructors have run.
constinit Config* the_config = nullptr;
constinit std::atomic<pid_t> own_pid{0};

enum class Role { other, root_fork, detached_root_fork, daemon };
constinit std::atomic<Role> role{Role::other};
constinit Nanoseconds fork_ns = 0;
// The middle process of a double fork is gone by then.
constexpr Nanoseconds kYoungestDaemonNs = 50 * kMillisecondNs;

// Settings without the mark were meant for this process. It leaves the mark for its children.
bool claim_settings() {
  const std::string pid = std::to_string(own_pid);
  if (const char* root = os::find_variable(kRootPidVariable)) return root == pid;
  if (!os::variable_names_starting_with(kPrefix).empty()) os::add_variable(kRootPidVariable, pid);
  return true;
}

void warn_at_start(Config& config, std::string feature, std::string reason) {
  if (config.is_root) log(LogLevel::warn, reason);
  config.notes.push_back({std::move(feature), std::move(reason)});
}

void warn_of_settings(Config& config, const std::vector<BadSetting>& bad) {
  for (const BadSetting& each : bad) {
    warn_at_start(
        config, feature::kSettings,
        fmt::format("{}={}: expected {}; using the default", each.variable, each.value, each.expected));
  }
}

void warn_of_misspellings(Config& config) {
  for (const std::string_view name : os::variable_names_starting_with(kPrefix)) {
    if (const auto meant = misspelt_setting(name))
      warn_at_start(config, feature::kSettings,
                    fmt::format("{} is not a setting; did you mean {}?", name, *meant));
  }
}

void load_rules(Config& config) {
  const std::string& path = config.settings.rules_file;
  const auto go_on_without = [&](std::string_view cause) {
    warn_at_start(config, feature::kRules,
                  fmt::format("MEMSTAT_RULES: {}: {}; going on without rules", path, cause));
  };
  const std::optional<std::string> text = os::read_file(path, classify::kMaxRulesFileBytes);
  if (!text)
    return go_on_without(errno == EFBIG ? "larger than the limit of 64 KB" : os::describe_error(errno));
  try {
    classify::set_user_rules(classify::parse_rules(*text));
  } catch (const classify::RulesError& error) {
    go_on_without(error.what());
  }
}

void adopt(Config* config, const std::vector<BadSetting>& bad) {
  config->start_unix_ns = os::clock_ns(CLOCK_REALTIME) - os::uptime_ns();
  std::array<char, PATH_MAX> directory{};
  if (os::system_call(SYS_getcwd, directory.data(), directory.size()) > 0)
    config->directory = directory.data();

  open_log(config->settings.log_level);
  warn_of_settings(*config, bad);
  if (!config->settings.rules_file.empty()) load_rules(*config);
  // At depth 1 only allocator wrappers are unwound, and their rules are all common ones.
  if (config->settings.depth > 1 && !os::load_libunwind()) {
    config->notes.push_back(
        {feature::kSites,
         "libunwind is not installed or is in the program's use, so a stack ends at an unusual frame"});
  }
  classify::set_depth(config->settings.depth);
  if (config->settings.jit == JitMode::print) hotspot::jit::keep_for_printing();
  if (config->settings.jit != JitMode::off) hotspot::jit::enable(config->settings.jit_pattern);
  if (config->settings.java_stacks) hotspot::java::start_naming_callers();
  the_config = config;
}

}  // namespace

void load_config() {
  auto* config = new Config;
  own_pid = getpid();
  std::vector<BadSetting> bad;
  config->settings = read_settings(os::find_variable, bad);
  config->is_root = claim_settings();
  adopt(config, bad);
  warn_of_misspellings(*config);
}

void load_agent_config(const Environment& variables) {
  // It is never freed, since an exiting thread may be reading it.
  Config* config = the_config == nullptr ? new Config : the_config;
  config->notes.clear();
  own_pid = getpid();
  std::vector<BadSetting> bad;
  config->settings = read_settings(variables, bad);
  config->settings.jit = JitMode::off;
  adopt(config, bad);
}

void add_standing_note(Note note) {
  the_config->notes.push_back(std::move(note));
}

void update_config_after_fork() {
  if (the_config == nullptr) return;
  the_config->forked_from = own_pid.exchange(getpid());
  fork_ns = os::uptime_ns();
  if (the_config->is_root || role == Role::daemon) role = Role::root_fork;
  the_config->is_root = false;
}

const Config& config() {
  return *the_config;
}

bool is_own_process() {
  return the_config != nullptr && os::system_call(SYS_getpid) == own_pid;
}

bool may_dump_unasked() {
  return is_own_process() && (the_config->is_root || role == Role::daemon ||
                              (the_config->forked_from == 0 && hotspot::libjvm() != nullptr));
}

void note_new_session() {
  if (role == Role::root_fork) role = Role::detached_root_fork;
}

bool may_become_daemon() {
  return role == Role::detached_root_fork;
}

void review_process() {
  static constinit Nanoseconds last_ns = 0;
  const auto pid = static_cast<pid_t>(os::system_call(SYS_getpid));
  if (own_pid.exchange(pid) != pid || os::uptime_ns() < last_ns) {
    os::start_ns =
        os::clock_ns() - std::max(last_ns, os::clock_ns(CLOCK_REALTIME) - the_config->start_unix_ns);
  }
  last_ns = os::uptime_ns();
  if (may_become_daemon() && last_ns - fork_ns >= kYoungestDaemonNs &&
      os::system_call(SYS_getppid) != the_config->forked_from) {
    role = Role::daemon;
  }
}

}  // namespace memstat::dump
