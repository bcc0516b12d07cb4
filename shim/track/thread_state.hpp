#pragma once

#include <atomic>
#include <cstdint>

#include "shim/arch/cpu.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::track {

class Batch;
struct ThreadRecord;

// Hears of each block that a thread allocates (`count` is 1) or frees (-1). It runs inside the hook.
using BlockObserver = void (*)(AccountId account, std::size_t bytes, int count);

// Static TLS comes out of every thread's stack, so this stays small. It needs no constructor or destructor,
// since frees still arrive after those have run.
struct ThreadState {
  // Set while the thread allocates fast.
  Batch* batch = nullptr;
  std::int32_t calls_until_review = 0;
  std::atomic<PoolId> pool{0};
  // The dump signals that other threads of the host have sent this one, and that it has yet to handle.
  std::atomic<std::uint8_t> signals_from_host{0};
  // One of the JVM's threads that free what a collection found dead. It never has a batch.
  std::atomic<bool> is_cleaner{false};
  // False in a thread that was running before we came, until it first allocates or frees.
  bool is_known = false;
  std::atomic<bool> is_detached{false};
  std::int64_t last_review_ns = 0;
  // Null before the thread's start routine, after its end, and on threads that glibc starts for itself.
  std::atomic<ThreadRecord*> record{nullptr};
  os::Address stack_start = 0;
  os::Address stack_end = 0;
  // An observed thread never has a batch.
  BlockObserver observer = nullptr;

  bool is_on_stack(os::Address address) const { return address - stack_start < stack_end - stack_start; }
};

[[gnu::tls_model("initial-exec")]] inline constinit thread_local ThreadState this_thread;

}  // namespace memstat::track
