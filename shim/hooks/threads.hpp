#pragma once

namespace memstat::hooks {

// Records the calling thread as the process's first, and arranges to hear of each thread's end.
void watch_first_thread();
void forget_threads_after_fork();

}  // namespace memstat::hooks
