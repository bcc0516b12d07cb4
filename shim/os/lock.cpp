#include "shim/os/lock.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>

#include "shim/os/system.hpp"

namespace memstat::os {

// Each C library has its own, so shim/libc defines it.
[[gnu::visibility("hidden")]] extern const int kSetIdSignal;

namespace {

enum : std::uint32_t { kFree, kHeld, kContended };

struct alignas(64) Word {
  std::atomic<std::uint32_t> value;
};

// A page of its own, which the kernel clears in a child.
alignas(kLargestPageBytes) constinit std::array<Word, kLargestPageBytes / sizeof(Word)> words{};
// This one it does not clear.
constinit std::array<bool, static_cast<std::size_t>(Lock::count)> in_use{};
static_assert(in_use.size() <= words.size());

constexpr std::size_t rank(Lock lock) {
  return static_cast<std::size_t>(lock);
}

// Only the tests' build of the library checks the order, since it ends the process.
constexpr bool kChecksOrder = MEMSTAT_CHECKS;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint64_t held_locks = 0;

void check_order(Lock lock) {
  if (held_locks >> rank(lock) == 0) return;
  constexpr std::string_view kMessage = "memstat: a lock was taken out of order\n";
  system_call(SYS_write, STDERR_FILENO, kMessage.data(), kMessage.size());
  __builtin_trap();
}

constexpr std::uint64_t bit(int signal) {
  return std::uint64_t{1} << (signal - 1);
}

// The C library's signal for setuid stays open, or that call in another thread would wait for us. So do the
// faults: blocked, they end the process without its crash handler, or a sandbox's answer to a system call.
std::uint64_t blocked_signals() {
  return ~(bit(kSetIdSignal) | bit(SIGSEGV) | bit(SIGBUS) | bit(SIGILL) | bit(SIGFPE) | bit(SIGTRAP) |
           bit(SIGSYS));
}

}  // namespace

OwnScope::OwnScope() : outermost_(!inside_memstat) {
  if (!outermost_) return;
  const std::uint64_t blocked = blocked_signals();
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &signal_mask_, sizeof signal_mask_);
  errno_ = errno;
  inside_memstat = true;
}

OwnScope::~OwnScope() {
  if (!outermost_) return;
  inside_memstat = false;
  errno = errno_;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &signal_mask_, 0, sizeof signal_mask_);
}

Guard::Guard(Lock lock, std::int64_t timeout_ns) : lock_(lock) {
  if (kChecksOrder) check_order(lock);
  std::atomic<std::uint32_t>& word = words[rank(lock)].value;
  if (std::uint32_t expected = kFree; !word.compare_exchange_strong(expected, kHeld)) {
    const std::int64_t deadline_ns = timeout_ns < 0 ? 0 : clock_ns() + timeout_ns;
    while (word.exchange(kContended) != kFree) {
      if (timeout_ns >= 0 && clock_ns() >= deadline_ns) {
        held_ = false;
        return;
      }
      futex_wait(word, kContended, timeout_ns);
    }
  }
  if (kChecksOrder) held_locks |= std::uint64_t{1} << rank(lock);
  torn_by_fork_ = std::exchange(in_use[rank(lock)], true);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

Guard::~Guard() {
  if (!held_) return;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  in_use[rank(lock_)] = false;
  if (kChecksOrder) held_locks &= ~(std::uint64_t{1} << rank(lock_));
  std::atomic<std::uint32_t>& word = words[rank(lock_)].value;
  if (word.exchange(kFree) == kContended) futex_wake(word);
}

void prepare_locks_for_fork() {
  system_call(SYS_madvise, words.data(), sizeof words, MADV_WIPEONFORK);
}

void free_locks_after_fork() {
  held_locks = 0;
  for (Word& word : words) {
    word.value = kFree;
  }
}

}  // namespace memstat::os
