#include "shim/os/lock.hpp"

#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

enum : std::uint32_t { kFree, kHeld, kContended };

struct alignas(64) Word {
  std::atomic<std::uint32_t> value;
};

// A page of its own, which the kernel clears in a child. It has room for more locks than the shim declares.
alignas(kPageBytes) constinit std::array<Word, kPageBytes / sizeof(Word)> words{};
constinit std::array<std::atomic<const Lock*>, words.size()> owners{};

constexpr std::uint64_t bit(int signal) {
  return std::uint64_t{1} << (signal - 1);
}

// glibc's two own signals stay open, or setuid in another thread would wait for us. So do those that the
// kernel raises for a system call, which a sandbox's handler must be able to answer.
constexpr std::uint64_t kBlockedSignals = ~(bit(32) | bit(33) | bit(SIGSYS));

}  // namespace

OwnScope::OwnScope() : outermost_(!inside_memstat) {
  if (!outermost_) return;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, &kBlockedSignals, &signal_mask_, sizeof signal_mask_);
  errno_ = errno;
  inside_memstat = true;
}

OwnScope::~OwnScope() {
  if (!outermost_) return;
  inside_memstat = false;
  errno = errno_;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &signal_mask_, 0, sizeof signal_mask_);
}

std::atomic<std::uint32_t>& Lock::word() {
  static_assert(sizeof words == kPageBytes);
  // Threads that race for a lock's first use all arrive at the same slot.
  for (std::uint32_t slot = 1; slot_.load() == 0; ++slot) {
    const Lock* owner = nullptr;
    if (owners[slot].compare_exchange_strong(owner, this) || owner == this) slot_ = slot;
  }
  return words[slot_.load()].value;
}

Guard::Guard(Lock& lock, std::int64_t timeout_ns) : lock_(lock) {
  std::atomic<std::uint32_t>& word = lock.word();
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
  torn_by_fork_ = lock.in_use_;
  lock.in_use_ = true;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

Guard::~Guard() {
  if (!held_) return;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  lock_.in_use_ = false;
  if (lock_.word().exchange(kFree) == kContended) futex_wake(lock_.word());
}

void prepare_locks_for_fork() {
  system_call(SYS_madvise, words.data(), sizeof words, MADV_WIPEONFORK);
}

void free_locks_after_fork() {
  for (Word& word : words) {
    word.value = kFree;
  }
}

}  // namespace memstat::os
