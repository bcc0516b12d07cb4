// The analyzer's end of report/agent_request.hpp.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <string>

#include "analyzer/live/proc_folder.hpp"

namespace memstat {

struct AgentRequest {
  std::string_view action;
  std::filesystem::path library;
  // The library's settings, by the names of their variables.
  std::map<std::string, std::string> variables;
  std::chrono::milliseconds timeout;
};

// Loads the library into the JVM, and gives its answer. Throws Refusal, ProcessEnded or Interrupted.
std::string ask_agent(const ProcFolder& process, const AgentRequest& request);

}  // namespace memstat
