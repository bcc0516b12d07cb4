// A process's becoming a daemon, and its end.
#include <unistd.h>

#include <cstdlib>

#include "shim/dump/dump.hpp"
#include "shim/hooks/next.hpp"
#include "shim/runtime/config.hpp"
#include "shim/triggers/periodic.hpp"
#include "shim/triggers/reporter.hpp"

namespace memstat::hooks {
namespace {

void record_detachment() {
  if (only_forwards() || !dump::is_own_process()) return;
  dump::note_new_session();
  if (dump::needs_reporter()) dump::start_reporter();
}

[[noreturn]] void end_process(int status) {
  if (!only_forwards()) dump::finish_dumps();
  next::_exit(status);
  __builtin_unreachable();
}

}  // namespace

MEMSTAT_EXPORT pid_t setsid() noexcept {
  const pid_t id = next::setsid();
  if (id >= 0) record_detachment();
  return id;
}

MEMSTAT_EXPORT int daemon(int keeps_directory, int keeps_streams) noexcept {
  const int result = next::daemon(keeps_directory, keeps_streams);
  if (result == 0) record_detachment();
  return result;
}

// Shells end this way, and so does a JVM under -XX:+ExitOnOutOfMemoryError.
MEMSTAT_EXPORT void _exit(int status) {
  end_process(status);
}

MEMSTAT_EXPORT void _Exit(int status) noexcept {
  end_process(status);
}

}  // namespace memstat::hooks
