// The ways to set or send a signal. Only the dump signal is treated specially.
#include <pthread.h>

#include <csignal>

#include "shim/hooks/next.hpp"
#include "shim/triggers/dump_signal.hpp"

namespace memstat::hooks {
namespace {

using Action = struct ::sigaction;
using SetHandler = sighandler_t(int, sighandler_t);

MEMSTAT_NEXT(sigaction, int(int, const Action*, Action*));
MEMSTAT_NEXT(signal, SetHandler);
MEMSTAT_NEXT(__sysv_signal, SetHandler);
MEMSTAT_NEXT(pthread_kill, int(pthread_t, int));

sighandler_t set_handler(const Next<SetHandler>& next, int number, sighandler_t handler, unsigned flags) {
  if (handler == SIG_ERR || !dump::is_shared_signal(number)) return next(number, handler);
  Action action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if ((flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, number);
  dump::exchange_host_action(&action, &action);
  return action.sa_handler;
}

}  // namespace

MEMSTAT_EXPORT int sigaction(int number, const Action* action, Action* old_action) noexcept {
  if (!dump::is_shared_signal(number)) return next_sigaction(number, action, old_action);
  dump::exchange_host_action(action, old_action);
  return 0;
}

MEMSTAT_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return set_handler(next_signal, number, handler, SA_RESTART);
}

// What `signal` is in a program compiled as strict ISO C.
MEMSTAT_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(next___sysv_signal, number, handler, SA_RESETHAND | SA_NODEFER);
}

MEMSTAT_EXPORT int pthread_kill(pthread_t thread, int number) noexcept {
  dump::note_host_signal(thread, number);
  return next_pthread_kill(thread, number);
}

}  // namespace memstat::hooks
