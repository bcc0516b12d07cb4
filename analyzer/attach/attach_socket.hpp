// HotSpot's attach mechanism, as jcmd uses it.
#pragma once

#include <chrono>
#include <string>

#include "analyzer/attach/target.hpp"
#include "analyzer/live/progress.hpp"

namespace memstat {

class AttachSocket {
 public:
  // Has the JVM open its socket, if it has not yet. Throws Refusal.
  AttachSocket(const Target& target, std::chrono::milliseconds timeout);

  // Gives what the JVM says, once the agent has returned. It serves one request. Throws Refusal.
  std::string load_agent(const std::string& library, const std::string& option) const;

 private:
  bool try_to_connect() const;
  void ask_for_socket() const;
  void check_progress(std::chrono::milliseconds limit, std::string_view what_is_late) const;

  const Target& target_;
  std::chrono::milliseconds timeout_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Descriptor folder_;
  Descriptor socket_;
  mutable Progress progress_;
};

}  // namespace memstat
