#include "analyzer/commands/attach.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/attach/agent.hpp"
#include "analyzer/live/interruption.hpp"
#include "analyzer/warn.hpp"
#include "report/agent_request.hpp"

namespace memstat {

int attach_command(const AttachOptions& options) {
  export_flags(options.flags);
  run_interruptibly([&] {
    const ProcFolder process(options.pid);
    const MappedFiles files = process.mapped_files();
    // Only a JVM can have the library without being tracked, after an inspection.
    const bool is_known = files.listener || (files.has_memstat() && !files.find("/libjvm.so"));
    if (!is_known && ask_agent(process, {agent::kAttach, find_library(), library_variables(),
                                         options.timeout}) == agent::kAttached) {
      return fmt::print("Tracking process {0}. Try `memstat top {0}` or `memstat dump {0}`.\n", options.pid);
    }
    fmt::print("Process {} is tracked already.\n", options.pid);
    if (std::ranges::any_of(options.flags, [](const auto& flag) { return !flag.second.empty(); }))
      warn("the flags are not applied: a process keeps the settings that its tracking began with");
  });
  return kExitOk;
}

}  // namespace memstat
