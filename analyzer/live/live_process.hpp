// The analyzer's end of report/query.hpp.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "analyzer/live/proc_folder.hpp"
#include "report/query.hpp"
#include "report/snapshot.hpp"

namespace memstat {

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
  Settings find_listener() const;
  void send(const Query& query) const;
  std::optional<std::string> find_answer(const Query& query) const;

  ProcFolder process_;
  Settings settings_;
  Query last_query_;
};

}  // namespace memstat
