// The one thread of ours. It starts with the host's first extra thread, since a process that the host
// believes to be single-threaded must be so: unshare and setns demand it, and glibc's malloc is faster for
// it.
#pragma once

#include <csignal>

namespace memstat::dump {

// Each of these three may be called at any time, by any thread but the reporter.
void start_reporter();
enum class Stop { was_not_running, stopped, stuck };
// Waits, for a limited time, until the kernel no longer counts the thread.
Stop stop_reporter();
// Has the reporter look for requests. Without one, the caller answers them itself. Safe in a signal handler.
void wake_reporter();

// Whether we had this signal sent ourselves, to take a dump that had to wait.
bool is_reminder(const siginfo_t& info);

void forget_reporter_after_fork();

}  // namespace memstat::dump
