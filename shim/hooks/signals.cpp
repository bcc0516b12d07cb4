// The ways to set or send a signal. Only the dump signal is treated specially.
#include <pthread.h>

#include <csignal>

#include "shim/hooks/next.hpp"
#include "shim/triggers/dump_signal.hpp"

namespace memstat::hooks {
namespace {

using SetHandler = sighandler_t(int, sighandler_t);

sighandler_t set_handler(const Next<SetHandler>& next, int number, sighandler_t handler, unsigned flags) {
  if (handler == SIG_ERR || !dump::is_shared_signal(number)) return next(number, handler);
  SignalAction action{};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(flags);
  if ((flags & SA_NODEFER) == 0) sigaddset(&action.sa_mask, number);
  dump::exchange_host_action(&action, &action);
  return action.sa_handler;
}

}  // namespace

MEMSTAT_EXPORT int sigaction(int number, const SignalAction* action, SignalAction* old_action) noexcept {
  if (!dump::is_shared_signal(number)) return next::sigaction(number, action, old_action);
  dump::exchange_host_action(action, old_action);
  return 0;
}

MEMSTAT_EXPORT sighandler_t signal(int number, sighandler_t handler) noexcept {
  return set_handler(next::signal, number, handler, SA_RESTART);
}

// What `signal` is in a program compiled as strict ISO C.
MEMSTAT_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return set_handler(next::__sysv_signal, number, handler, SA_RESETHAND | SA_NODEFER);
}

MEMSTAT_EXPORT int memstat_pthread_kill(pthread_t thread, int number) {
  dump::note_host_signal(thread, number);
  return next::pthread_kill(thread, number);
}

// It gives ESRCH for a thread that has ended, which old programs use to ask whether one has.
MEMSTAT_EXPORT int memstat_old_pthread_kill(pthread_t thread, int number) {
  ensure_tracking();
  dump::note_host_signal(thread, number);
  return reinterpret_cast<decltype(&pthread_kill)>(old_pthread_kill.next)(thread, number);
}

}  // namespace memstat::hooks
