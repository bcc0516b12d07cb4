#include "shim/triggers/dump_signal.hpp"

#include <atomic>
#include <cerrno>

#include "shim/dump/dump.hpp"
#include "shim/dump/queries.hpp"
#include "shim/elf/module.hpp"
#include "shim/libc/libc.hpp"
#include "shim/os/environment.hpp"
#include "shim/os/system.hpp"
#include "shim/os/text.hpp"
#include "shim/proc/address_space.hpp"
#include "shim/runtime/config.hpp"
#include "shim/track/threads.hpp"
#include "shim/triggers/reporter.hpp"

namespace memstat::dump {
namespace {

constinit std::atomic<int> shared_signal{0};
constinit bool hotspot_suspends_with_it = false;

constinit struct sigaction host_action {};
constinit os::Address suspend_handler = 0;
// Looked for once the host has a handler.
constinit std::optional<pid_t> tracked_parent;

// What our handler needs of host_action, in one word so that it takes no lock.
struct Forwarding {
  os::Address handler : 56;
  bool wants_info : 1;
  bool one_shot : 1;
  bool suspends_jvm_threads : 1;
  unsigned unused : 5;
};
constinit std::atomic<Forwarding> forwarding{};

os::Address handler_of(const struct sigaction& action) {
  const bool is_function = action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  return is_function ? reinterpret_cast<os::Address>(action.sa_handler) : 0;
}

// Whether the signal is a part of the host's own workings, given that it has a handler.
bool is_hosts_own(const siginfo_t& info, const Forwarding& host) {
  const bool is_from_us = info.si_pid == os::system_call(SYS_getpid);
  const bool is_for_this_thread =
      (info.si_code == SI_TKILL && is_from_us) || (info.si_code == SI_USER && info.si_pid == 0);
  if (is_for_this_thread && track::this_thread.signals_from_host != 0) {
    --track::this_thread.signals_from_host;
    return true;
  }
  if (host.suspends_jvm_threads) return info.si_code == SI_TKILL && is_from_us;
  switch (info.si_code) {
    case SI_USER:
    case SI_QUEUE:
    case SI_TKILL:
      return is_from_us ||
             (info.si_pid != 0 &&
              info.si_pid == (config().forked_from != 0 ? config().forked_from : tracked_parent.value_or(0)));
    case SI_KERNEL:
      // The others come from a terminal.
      return info.si_signo == SIGALRM || info.si_signo == SIGVTALRM || info.si_signo == SIGPROF;
    default:
      // A timer, a message queue or asynchronous I/O.
      return true;
  }
}

// The parent's pid if it runs under memstat too, and else 0.
pid_t find_tracked_parent() {
  const auto parent = static_cast<pid_t>(os::system_call(SYS_getppid));
  const std::optional<os::Placement> ours = os::locate_module(os::address_of(&shared_signal));
  bool found = false;
  try {
    os::for_each_kernel_mapping("/proc/" + std::to_string(parent) + "/maps",
                                [&](const os::KernelMapping& mapping) {
                                  found = found || (ours && os::base_name(mapping.name) == ours->file_name());
                                });
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return found ? parent : 0;
}

void call_host(const Forwarding& host, int signal, siginfo_t* info, void* context) {
  if (host.one_shot) {
    struct sigaction reset {};
    exchange_host_action(&reset, nullptr);
  }
  if (host.wants_info) {
    reinterpret_cast<void (*)(int, siginfo_t*, void*)>(os::Address{host.handler})(signal, info, context);
  } else {
    reinterpret_cast<void (*)(int)>(os::Address{host.handler})(signal);
  }
}

void handle(int signal, siginfo_t* info, void* context) {
  // A query is meant for us alone.
  if (note_query(*info) || is_reminder(*info)) {
    if (is_own_process()) wake_reporter();
    return;
  }
  const Forwarding host = forwarding;
  const bool is_internal = host.handler != 0 && is_hosts_own(*info, host);
  // The dump comes first, since the host's handler need not return.
  if (!is_internal && is_own_process()) {
    note_dump_request();
    wake_reporter();
  }
  if (host.handler != 0 && (is_internal || !host.suspends_jvm_threads))
    call_host(host, signal, info, context);
}

// HotSpot installs its suspend handler before any Java code can ask for the signal.
bool is_suspend_handler(os::Address handler) {
  if (hotspot_suspends_with_it && suspend_handler == 0) {
    const std::optional<os::Placement> module = os::locate_module(handler);
    if (module && module->file_name() == "libjvm.so") suspend_handler = handler;
  }
  return handler != 0 && handler == suspend_handler;
}

void adopt(const struct sigaction& action) {
  host_action = action;
  const os::Address handler = handler_of(action);
  if (handler != 0 && !is_suspend_handler(handler) && !tracked_parent) tracked_parent = find_tracked_parent();
  forwarding = Forwarding{handler, (action.sa_flags & SA_SIGINFO) != 0, (action.sa_flags & SA_RESETHAND) != 0,
                          is_suspend_handler(handler), 0};
  struct sigaction ours {};
  ours.sa_sigaction = handle;
  ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  if (handler != 0) {
    ours.sa_mask = action.sa_mask;
    ours.sa_flags = SA_SIGINFO | (action.sa_flags & (SA_RESTART | SA_ONSTACK | SA_NODEFER));
  }
  os::libc_sigaction(shared_signal, &ours, nullptr);
}

}  // namespace

void install_dump_signal(int signal) {
  const os::Guard guard(os::Lock::signal_action);
  struct sigaction inherited {};
  if (signal == 0 || os::libc_sigaction(signal, nullptr, &inherited) != 0) return;
  // JDK 11 and later go back to SIGUSR2 for a number that they refuse.
  const char* moved_to = os::find_variable("_JAVA_SR_SIGNUM");
  const long jvm_signal = moved_to == nullptr ? 0 : std::strtol(moved_to, nullptr, 10);
  hotspot_suspends_with_it = signal == (jvm_signal > SIGSEGV && jvm_signal < NSIG ? jvm_signal : SIGUSR2);
  shared_signal = signal;
  adopt(inherited);
}

bool is_shared_signal(int signal) {
  return signal != 0 && signal == shared_signal && is_own_process();
}

void exchange_host_action(const struct sigaction* action, struct sigaction* old_action) {
  const std::optional wanted = action == nullptr ? std::nullopt : std::optional(*action);
  struct sigaction old {};
  {
    const os::Guard guard(os::Lock::signal_action);
    old = host_action;
    // A host can find our own handler by a call that we do not hook, and put it back.
    if (wanted) adopt(wanted->sa_sigaction == handle ? host_action : *wanted);
  }
  // Outside the lock: a bad pointer faults, and the host's crash handler may call sigaction.
  if (old_action != nullptr) *old_action = old;
}

void note_host_signal(pthread_t thread, int signal) {
  if (signal == 0 || signal != shared_signal) return;
  // One can be on its way to the handler, and one pending. The kernel merges any more with that.
  std::atomic<std::uint8_t>& count = track::state_of(thread).signals_from_host;
  if (count < 2) ++count;
}

}  // namespace memstat::dump
