// The host's threads, their stacks and their pools.
#pragma once

#include <pthread.h>

#include <atomic>
#include <functional>
#include <string_view>

#include "shim/track/name_table.hpp"
#include "shim/track/thread_state.hpp"

namespace memstat::track {

// A pool is a thread name without its digits. A thread starts in its creator's, as it does with its name.
enum : PoolId { kMainPool, kUnjoinedPool, kOtherPools };
inline constinit NameTable pool_names{"main", "(ended, never joined)", "other"};

// Reused by later threads and never freed, so a dump reads them without a lock.
struct ThreadRecord {
  // 0 while the record is unused.
  std::atomic<pid_t> id{0};
  // The process's first thread. Its stack grows on demand, from stack_end down to at most stack_start.
  std::atomic<bool> is_first{false};
  // It ran before we came, and will not tell us of its end.
  std::atomic<bool> is_adopted{false};
  std::atomic<PoolId> pool{0};
  // Without glibc's guard page.
  std::atomic<os::Address> stack_start{0};
  std::atomic<os::Address> stack_end{0};
  // The guard zone that the host has committed in the stack, as HotSpot does.
  std::atomic<std::size_t> guard_bytes{0};
  ThreadRecord* next = nullptr;
  // Among the unused records, or those that wait to be joined.
  ThreadRecord* next_idle = nullptr;
  pthread_t handle{};
};

// Each is about the calling thread, which is inside an OwnScope.
void enter_first_thread();
void enter_thread(PoolId pool);
// Unless the thread is detached, its stack stays mapped, and so stays counted, in kUnjoinedPool.
void leave_thread();
void forget_other_threads_after_fork();

// Before a thread is detached, and after it has been joined.
void note_detach(pthread_t thread);
void note_join(pthread_t thread);

// The kernel keeps no more of a name.
inline constexpr std::size_t kLongestThreadName = 15;

struct ThreadName {
  std::string_view text;
  // So many at its start are kept in the pool's name, even digits.
  std::size_t kept_letters = 0;
  bool is_cleaner = false;
};

void set_thread_name(pthread_t thread, const ThreadName& name);

// For a thread that ran before we came.
void adopt_thread(pid_t id, os::Span stack, std::size_t guard_bytes, const ThreadName& name);
// Takes the calling thread's record over, if it has an adopted one. Only inside an OwnScope.
bool claim_adopted_record();
// Those that have ended, or all.
void forget_adopted_threads(bool all);
// Where it is set, a thread that is not known calls it as it first counts a block.
inline constinit std::atomic<void (*)()> introduce_thread{nullptr};

// The state of any live thread: static TLS lies at the same distance from every pthread_t.
ThreadState& state_of(pthread_t thread);

void for_each_thread(const std::function<void(const ThreadRecord&)>& visit);

}  // namespace memstat::track
