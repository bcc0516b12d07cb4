#include "analyzer/workload/family.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <thread>

#include "analyzer/error.hpp"
#include "analyzer/live/interruption.hpp"
#include "report/printable.hpp"

namespace memstat {
namespace {

using namespace std::chrono_literals;

constexpr auto kPollPeriod = 100ms;
constexpr auto kShutdownPatience = 15s;
constexpr int kCannotStart = 127;

struct LiveTask {
  pid_t parent = 0;
  int threads = 0;
};

// Empty where the process has gone.
std::string proc_file(pid_t pid, const char* name) {
  std::ostringstream text;
  text << std::ifstream(fmt::format("/proc/{}/{}", pid, name)).rdbuf();
  return text.str();
}

std::map<pid_t, LiveTask> list_processes() {
  std::map<pid_t, LiveTask> processes;
  std::error_code error;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator("/proc", error)) {
    const auto pid = static_cast<pid_t>(std::strtol(path.filename().c_str(), nullptr, 10));
    const std::string stat = pid > 0 ? proc_file(pid, "stat") : "";
    if (stat.empty()) continue;
    std::istringstream fields(stat.substr(stat.rfind(')') + 1));
    std::string field;
    LiveTask process;
    fields >> field >> process.parent;
    const bool is_zombie = field == "Z";
    // From pgrp to nice.
    for (int skipped = 0; skipped < 15; ++skipped) {
      fields >> field;
    }
    fields >> process.threads;
    if (!is_zombie || process.threads > 1) processes[pid] = process;
  }
  return processes;
}

bool descends_from_us(pid_t pid, const std::map<pid_t, LiveTask>& processes) {
  // The list is not of one moment, so it could hold a circle.
  for (std::size_t step = 0; step < processes.size() && processes.contains(pid); ++step) {
    pid = processes.at(pid).parent;
    if (pid == getpid()) return true;
  }
  return false;
}

}  // namespace

Family::Family(const std::function<void()>& become_command) {
  // A JVM whose script has ended stays below us.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGCHLD, SIG_DFL);
  std::fflush(nullptr);
  command_pid_ = fork();
  if (command_pid_ < 0) throw InputError(fmt::format("cannot start the workload: {}", std::strerror(errno)));
  if (command_pid_ > 0) return;
  dup2(STDERR_FILENO, STDOUT_FILENO);
  try {
    become_command();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "memstat: %s\n", printable(error.what()).c_str());
  }
  _exit(kCannotStart);
}

Family::~Family() {
  if (has_ended_) return;
  kill(command_pid_, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kShutdownPatience;
  for (reap(); !has_ended_ && std::chrono::steady_clock::now() < deadline; reap()) {
    std::this_thread::sleep_for(kPollPeriod);
  }
}

void Family::reap() {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    if (pid != command_pid_) continue;
    has_ended_ = true;
    status_ = status;
  }
}

void Family::look() {
  throw_if_interrupted();
  reap();
  const std::map<pid_t, LiveTask> processes = list_processes();
  for (auto& [pid, jvm] : jvms_) {
    jvm.is_running &= processes.contains(pid);
  }
  for (const auto& [pid, process] : processes) {
    if (jvms_.contains(pid) || !descends_from_us(pid, processes)) continue;
    had_children_ |= pid != command_pid_;
    // A JVM's child has its parent's memory map until it starts its own program, but one thread.
    if (process.threads < 2 || proc_file(pid, "maps").find("/libjvm.so") == std::string::npos) continue;
    std::istringstream words(proc_file(pid, "cmdline"));
    for (std::string word; std::getline(words, word, '\0');) {
      jvms_[pid].command_line.push_back(word);
    }
  }
}

int Family::await_command() {
  for (look(); !has_ended_; look()) {
    std::this_thread::sleep_for(kPollPeriod);
  }
  return status_;
}

void Family::await_jvms(const std::function<bool(const SeenJvm&)>& matters) {
  const auto deadline = std::chrono::steady_clock::now() + kShutdownPatience;
  const auto is_awaited = [&](const auto& entry) { return entry.second.is_running && matters(entry.second); };
  while (std::ranges::any_of(jvms_, is_awaited) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kPollPeriod);
    look();
  }
}

}  // namespace memstat
