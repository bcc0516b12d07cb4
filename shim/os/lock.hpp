// How memstat's own code keeps out of the host's way: no signal handler runs over it, and no fork waits for
// it.
#pragma once

#include <atomic>
#include <cstdint>

namespace memstat::os {

// While true, the hooks track nothing and malloc is served from the private heap.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local bool inside_memstat = false;

// Sets inside_memstat, blocks signals and preserves errno. Scopes nest, and an inner one costs nothing.
// With signals blocked, a thread that holds one of our locks can be neither re-entered nor suspended.
class OwnScope {
 public:
  OwnScope();
  ~OwnScope();
  OwnScope(const OwnScope&) = delete;
  OwnScope& operator=(const OwnScope&) = delete;

 private:
  bool outermost_;
  int errno_ = 0;
  std::uint64_t signal_mask_ = 0;
};

// Every lock, in their order: a thread takes only locks that come after all it holds. None is recursive.
// A forked child finds each free, whoever held it. Taking them in a fork handler instead could deadlock
// against the host's handlers.
enum class Lock : std::uint8_t {
  reporter,
  dump,
  signal_action,
  imports,
  compile_tasks,
  compiler_queues,
  compilations,
  heap_regions,
  java_stacks,
  java_layouts,
  classifier,
  mappings,
  threads,
  ledger,
  names,
  batches,
  block_leaves,
  block_trim,
  private_heap,
  permanent_memory,
  count,
};

// Holds a lock, inside an OwnScope.
class Guard {
 public:
  // With a time-out, check held().
  explicit Guard(Lock lock, std::int64_t timeout_ns = -1);
  ~Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;

  bool held() const { return held_; }
  // True for the first holder in a child that was forked while the lock was held: its data may be half
  // changed.
  bool torn_by_fork() const { return torn_by_fork_; }

 private:
  OwnScope scope_;
  Lock lock_;
  bool held_ = true;
  bool torn_by_fork_ = false;
};

// Has the kernel free the locks in every child, even before fork handlers run.
void prepare_locks_for_fork();
// Does the same from a fork handler, for kernels before 4.14.
void free_locks_after_fork();

}  // namespace memstat::os
