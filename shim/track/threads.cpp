#include "shim/track/threads.hpp"

#include <sys/auxv.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "shim/os/system.hpp"
#include "shim/os/text.hpp"
#include "shim/track/counters.hpp"
#include "shim/track/losses.hpp"

namespace memstat::track {
namespace {

constinit std::atomic<ThreadRecord*> records{nullptr};
constinit ThreadRecord* unused_records = nullptr;
// Newest first.
constinit ThreadRecord* unjoined_records = nullptr;

ThreadRecord* take_record() {
  const os::Guard guard(os::Lock::threads);
  if (ThreadRecord* record = unused_records) {
    unused_records = record->next_idle;
    return record;
  }
  auto* record = os::make_permanent<ThreadRecord>();
  if (record == nullptr) return nullptr;
  record->next = records;
  records = record;
  return record;
}

// Under the lock.
void put_record(ThreadRecord& record) {
  record.id = 0;
  record.is_adopted = false;
  record.next_idle = unused_records;
  unused_records = &record;
}

void release_unjoined(pthread_t thread) {
  for (ThreadRecord** link = &unjoined_records; *link != nullptr; link = &(*link)->next_idle) {
    if ((*link)->handle == thread) return put_record(*std::exchange(*link, (*link)->next_idle));
  }
}

void enter(os::Address stack_start, os::Address stack_end, PoolId pool, bool is_first) {
  ThreadState& thread = this_thread;
  thread.is_known = true;
  thread.stack_start = stack_start;
  thread.stack_end = stack_end;
  // The creator may have named the thread already.
  if (thread.pool == kMainPool) thread.pool = pool;
  ThreadRecord* record = take_record();
  if (record == nullptr) return note_loss(Loss::out_of_memory);
  record->is_first = is_first;
  record->stack_start = stack_start;
  record->stack_end = stack_end;
  record->guard_bytes = 0;
  thread.record = record;
  record->pool = thread.pool.load();
  record->id = static_cast<pid_t>(os::system_call(SYS_gettid));
}

constexpr std::string_view kSeparators = " -_#.:";

os::FixedText<kLongestThreadName> without_numbers(std::string_view name, std::size_t kept) {
  os::FixedText<kLongestThreadName> text(name.substr(0, kept));
  for (const char letter : name.substr(kept)) {
    if (!os::is_digit(letter)) text.add(letter);
  }
  return text;
}

PoolId pool_for(const ThreadName& thread_name) {
  const auto text = without_numbers(thread_name.text, thread_name.kept_letters);
  const std::string_view name = text.view().substr(0, text.view().find_last_not_of(kSeparators) + 1);
  if (name.empty()) return kOtherPools;
  if (const auto known = pool_names.find(name)) return *known;
  // JDK 26 keeps both ends of a long name: "pool-1-thread-9" is followed by "pool-1-..ead-10".
  constexpr std::size_t kHeadLetters = 7;
  if (thread_name.text.size() == kLongestThreadName && thread_name.text.substr(kHeadLetters, 2) == "..") {
    const std::size_t gap =
        without_numbers(thread_name.text.substr(0, kHeadLetters), thread_name.kept_letters).view().size();
    const std::string_view head = name.substr(0, gap);
    const std::string_view tail = name.substr(std::min(gap + 2, name.size()));
    for (std::size_t id = kOtherPools + 1; !tail.empty() && id < pool_names.size(); ++id) {
      if (pool_names[id].starts_with(head) && pool_names[id].ends_with(tail)) return static_cast<PoolId>(id);
    }
  }
  // A name is cut before its digits are dropped, so a longer number leaves less of it: "HttpClient-9-Se" is
  // followed by "HttpClient-10-S".
  if (thread_name.text.size() == kLongestThreadName && text.view().size() + 2 <= kLongestThreadName) {
    for (std::size_t id = kOtherPools + 1; id < pool_names.size(); ++id) {
      if (pool_names[id].starts_with(text.view())) return static_cast<PoolId>(id);
    }
  }
  return pool_names.find_or_add(name).value_or(kOtherPools);
}

}  // namespace

void enter_first_thread() {
  // pthread_getattr_np would read /proc through stdio. The kernel puts the program's path at the stack's top.
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  os::Address end = os::page_ceiling(os::address_of(__builtin_frame_address(0)));
  if (os::address_of(path) > os::address_of(__builtin_frame_address(0))) {
    end = os::page_ceiling(os::address_of(path) + std::strlen(path) + 1 + sizeof(void*));
  }
  constexpr rlim_t kLargestAssumedBytes = rlim_t{128} << 20;
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  enter(end - os::page_floor(std::min(limit.rlim_cur, kLargestAssumedBytes)), end, kMainPool, true);
}

void enter_thread(PoolId pool) {
  pthread_attr_t attributes;
  void* stack = nullptr;
  std::size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &stack, &bytes);
    int state = 0;
    if (pthread_attr_getdetachstate(&attributes, &state) == 0 && state == PTHREAD_CREATE_DETACHED)
      this_thread.is_detached = true;
    pthread_attr_destroy(&attributes);
  }
  enter(os::address_of(stack), os::address_of(stack) + bytes, pool, false);
}

void leave_thread() {
  stop_batching();
  const os::Guard guard(os::Lock::threads);
  ThreadRecord* record = this_thread.record.exchange(nullptr);
  if (record == nullptr) return;
  if (this_thread.is_detached || record->is_first) return put_record(*record);
  record->pool = kUnjoinedPool;
  record->handle = pthread_self();
  record->next_idle = std::exchange(unjoined_records, record);
}

void note_detach(pthread_t thread) {
  state_of(thread).is_detached = true;
  // It may have ended already.
  if (state_of(thread).record == nullptr) note_join(thread);
}

void note_join(pthread_t thread) {
  const os::Guard guard(os::Lock::threads);
  release_unjoined(thread);
}

void forget_other_threads_after_fork() {
  const os::Guard guard(os::Lock::threads);
  unused_records = unjoined_records = nullptr;
  for (ThreadRecord* record = records; record != nullptr; record = record->next) {
    if (record == this_thread.record) {
      record->id = static_cast<pid_t>(os::system_call(SYS_gettid));
    } else {
      put_record(*record);
    }
  }
}

ThreadState& state_of(pthread_t thread) {
  return *reinterpret_cast<ThreadState*>(os::address_of(&this_thread) - pthread_self() + thread);
}

void set_thread_name(pthread_t thread, const ThreadName& name) {
  const PoolId pool = pool_for(name);
  ThreadState& state = state_of(thread);
  state.pool = pool;
  state.is_cleaner = name.is_cleaner;
  if (ThreadRecord* record = state.record) record->pool = pool;
}

void adopt_thread(pid_t id, os::Span stack, std::size_t guard_bytes, const ThreadName& name) {
  ThreadRecord* record = take_record();
  if (record == nullptr) return note_loss(Loss::out_of_memory);
  record->is_first = false;
  record->stack_start = stack.start;
  record->stack_end = stack.end;
  record->guard_bytes = guard_bytes;
  record->pool = pool_for(name);
  record->is_adopted = true;
  record->id = id;
}

bool claim_adopted_record() {
  const long id = os::system_call(SYS_gettid);
  const os::Guard guard(os::Lock::threads);
  for (ThreadRecord* record = records; record != nullptr; record = record->next) {
    if (record->id != id || !record->is_adopted.exchange(false)) continue;
    this_thread.stack_start = record->stack_start;
    this_thread.stack_end = record->stack_end;
    // Whether it is cannot be asked safely here, and HotSpot's are.
    this_thread.is_detached = true;
    this_thread.record = record;
    return true;
  }
  return false;
}

void forget_adopted_threads(bool all) {
  const long process = os::system_call(SYS_getpid);
  for (ThreadRecord* record = records; record != nullptr; record = record->next) {
    if (!record->is_adopted || (!all && os::system_call(SYS_tgkill, process, record->id.load(), 0) != -ESRCH))
      continue;
    const os::Guard guard(os::Lock::threads);
    if (record->is_adopted) put_record(*record);
  }
}

void for_each_thread(const std::function<void(const ThreadRecord&)>& visit) {
  for (const ThreadRecord* record = records; record != nullptr; record = record->next) {
    if (record->id != 0) visit(*record);
  }
}

}  // namespace memstat::track
