#include "shim/entry/start.hpp"

#include <pthread.h>

#include "shim/dump/dump.hpp"
#include "shim/dump/queries.hpp"
#include "shim/hooks/threads.hpp"
#include "shim/os/files.hpp"
#include "shim/os/lock.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/own_thread.hpp"
#include "shim/snapshot/free_space.hpp"
#include "shim/triggers/dump_signal.hpp"
#include "shim/triggers/periodic.hpp"
#include "shim/triggers/reporter.hpp"

namespace memstat::entry {
namespace {

void restart_after_fork() {
  os::free_locks_after_fork();
  os::close_inherited_descriptors();
  dump::forget_reporter_after_fork();
  dump::update_config_after_fork();
  dump::restart_dumps_after_fork();
  dump::forget_periodic_work_after_fork();
  const os::OwnScope scope;
  hooks::forget_threads_after_fork();
  if (dump::needs_reporter()) dump::start_reporter();
}

[[gnu::destructor]] void on_unload() {
  dump::finish_dumps();
}

}  // namespace

void start_dumping() {
  pthread_atfork(nullptr, nullptr, restart_after_fork);
  dump::OwnThread::measure_thread_storage();
  dump::find_allocator_statistics();
  dump::reserve_room_for_dumps();
  dump::install_dump_signal(dump::config().settings.signal);
  dump::announce_listener();
  if (dump::needs_reporter()) dump::start_reporter();
}

}  // namespace memstat::entry
