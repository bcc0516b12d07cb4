// Counts blocks into the ledger: directly, or through a batch while the thread or the process is busy.
#pragma once

#include <vector>

#include "shim/track/batch.hpp"
#include "shim/track/thread_state.hpp"

namespace memstat::track {

// For a thread without a batch, or whose rate is due for review. `count` is 1 or -1.
void count_slowly(AccountId account, std::size_t bytes, int count);

[[gnu::always_inline]] inline void count_allocation(AccountId account, std::size_t bytes) {
  ThreadState& thread = this_thread;
  if (thread.batch != nullptr && --thread.calls_until_review > 0) [[likely]] {
    thread.batch->add(account, bytes);
  } else {
    count_slowly(account, bytes, 1);
  }
}

[[gnu::always_inline]] inline void count_free(AccountId account, std::size_t bytes) {
  ThreadState& thread = this_thread;
  // Frees bring a review nearer too, which keeps a batched count from overflowing.
  if (thread.batch != nullptr && --thread.calls_until_review > 0) [[likely]] {
    thread.batch->subtract(account, bytes);
  } else {
    count_slowly(account, bytes, -1);
  }
}

// Straight into the shared counters. Unlike the others, it may interrupt a thread that is counting.
void count_unbatched(AccountId account, std::size_t bytes, int count);

// While it is, threads without a batch borrow one for each call. The next review of its rate decides anew.
void set_process_busy(bool busy);

void stop_batching();
void observe_this_thread(BlockObserver observer);

struct Reading {
  Amount current;
  Amount peak;
};

// The malloc counters with every batch added in. Indexed by id.
struct Readings {
  std::vector<Amount> accounts;
  std::vector<Reading> sites;
  std::vector<Reading> categories;
  Reading total;
  std::int64_t peak_error_bytes = 0;
};

// Stops no thread. Sites, categories and the total are sums of the accounts, so they always agree.
// It allocates, so it is not for hooks.
Readings read_counters();

}  // namespace memstat::track
