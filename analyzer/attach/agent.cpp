#include "analyzer/attach/agent.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/attach/attach_socket.hpp"
#include "analyzer/attach/shared_folder.hpp"
#include "report/agent_request.hpp"
#include "report/strings.hpp"

namespace memstat {
namespace {

constexpr const char* kRequestFile = "request";

// Why a JVM did not load the library, by the words of its reply.
constexpr std::pair<std::string_view, std::string_view> kCauses[] = {
    {"EnableDynamicAgentLoading",
     "agents are disabled; remove -XX:-EnableDynamicAgentLoading, or start it with `memstat run`"},
    {"version `GLIBC_",
     "its glibc is older than libmemstat.so needs; use a memstat that is built on that system"},
    {"failed to map segment",
     "it may not load code from its /tmp; mount that without noexec, or put memstat at "
     "the same path in its file system"},
    {"static TLS", "it has no thread-local storage left for another library; start it with `memstat run`"},
    {"Agent_OnAttach", "it has a libmemstat.so that is too old to be entered; send it its dump signal"},
};

std::string describe_failure(std::string reply) {
  for (const auto& [words, cause] : kCauses) {
    if (reply.find(words) != std::string::npos) return std::string(cause);
  }
  if (reply.empty()) return "it closed its attach socket; run as its own user and group";
  // The first line is a status, and all that JDK 8 says.
  reply.erase(0, reply.find('\n'));
  std::ranges::replace(reply, '\n', ' ');
  return fmt::format(
      "it did not load libmemstat.so ({}); start it with `memstat run`",
      trim(reply).empty() ? "its glibc may be too old, or its /tmp mounted noexec" : trim(reply));
}

}  // namespace

std::string ask_agent(const ProcFolder& process, const AgentRequest& request) {
  const Target target(process, request.library);
  const AttachSocket socket(target, request.timeout);
  SharedFolder folder(target);
  std::string question = fmt::format("{}{}", request.action, '\0');
  for (const auto& [name, value] : request.variables) {
    question += fmt::format("{}={}{}", name, name == "MEMSTAT_RULES" ? folder.share(value) : value, '\0');
  }
  // By its bare name the loader finds the copy that it has. A second one would count everything twice.
  const std::string library =
      target.files().has_memstat() ? request.library.filename().string() : folder.share(request.library);
  const std::string reply = socket.load_agent(library, folder.write(kRequestFile, question));
  std::string answer = folder.read(kRequestFile);
  process.check_alive();
  if (answer == question) target.refuse(describe_failure(reply));
  if (answer.empty()) target.refuse("it could not write its answer; make room in its /tmp");
  if (answer.starts_with(agent::kFailed)) target.refuse(answer.substr(agent::kFailed.size()));
  return answer;
}

}  // namespace memstat
