// The analyzer's end of report/query.hpp.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "analyzer/error.hpp"
#include "report/query.hpp"
#include "report/snapshot.hpp"

namespace memstat {

struct ProcessEnded : InputError {
  using InputError::InputError;
};

// No signal is sent unless the process, at that moment, says that it listens for it.
class LiveProcess {
 public:
  // Throws InputError for a process that is absent, out of reach or not listening.
  explicit LiveProcess(pid_t pid);
  // Lets the process drop its last answer.
  ~LiveProcess();
  LiveProcess(const LiveProcess&) = delete;
  LiveProcess& operator=(const LiveProcess&) = delete;

  // Its signal, level and scale; the rest are defaults.
  const Settings& settings() const { return settings_; }

  // Throws ProcessEnded, Interrupted, or InputError once the time is up.
  Snapshot ask(QueryKind kind, std::chrono::milliseconds timeout);

 private:
  // Empty once the process has ended, even if its pid lives on in a zombie or a new process.
  std::optional<std::string> start_time() const;
  void check_alive() const;
  Settings find_listener() const;
  void send(const Query& query) const;
  std::optional<std::string> find_answer(const Query& query) const;
  [[noreturn]] void fail(std::string_view cause) const;

  pid_t pid_;
  std::filesystem::path proc_;
  std::optional<std::string> start_time_;
  Settings settings_;
  Query last_query_;
};

}  // namespace memstat
