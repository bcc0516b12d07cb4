// Shares the dump signal with the host. Our handler stays installed; the host's action is kept aside, is what
// its queries see, and is run from ours. HotSpot uses SIGUSR2 to suspend threads, and crashes on one from
// outside.
#pragma once

#include <pthread.h>

#include <csignal>

namespace memstat::dump {

void install_dump_signal(int signal);

// False in a vfork child, whose sigaction calls must not change the parent's record.
bool is_shared_signal(int signal);

// What sigaction does, for the shared signal. Either pointer may be null.
void exchange_host_action(const struct sigaction* action, struct sigaction* old_action);

// Call it before the host's pthread_kill. The kernel drops a signal's sender when its queue is full.
void note_host_signal(pthread_t thread, int signal);

}  // namespace memstat::dump
