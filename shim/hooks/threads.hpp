#pragma once

namespace memstat::hooks {

// Records the calling thread as the process's first, and arranges to hear of each thread's end.
void watch_first_thread();
// Instead of that, in a process that already has threads.
void watch_later_threads();
// Gives a thread that ran before we came its pool and its record.
void introduce_this_thread();
void forget_threads_after_fork();

}  // namespace memstat::hooks
