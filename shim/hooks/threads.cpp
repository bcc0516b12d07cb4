// Thread start, naming, exit and joining, and the two calls that need a process to have one thread.
#include "shim/hooks/threads.hpp"

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <threads.h>

#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>

#include "shim/hooks/allocator.hpp"
#include "shim/hotspot/jit/watch.hpp"
#include "shim/hotspot/threads.hpp"
#include "shim/os/private_heap.hpp"
#include "shim/runtime/config.hpp"
#include "shim/track/losses.hpp"
#include "shim/track/threads.hpp"
#include "shim/triggers/reporter.hpp"

namespace memstat::hooks {
namespace {

using Routine = void*(void*);

constinit pthread_key_t exit_key{};
constinit bool has_exit_key = false;
constinit std::atomic<long> host_threads{0};

void watch_for_exit() {
  if (has_exit_key) pthread_setspecific(exit_key, &exit_key);
}

// False where ours is stuck, and would keep the process alive after the host's last thread.
bool end_thread() {
  const os::OwnScope scope;
  hotspot::jit::on_thread_exit();
  track::leave_thread();
  return --host_threads != 0 || dump::stop_reporter() != dump::Stop::stuck;
}

void on_thread_exit(void*) {
  // As the C library does after a process's last thread.
  if (!end_thread()) std::exit(0);
}

struct Start {
  void* routine;
  void* argument;
  track::PoolId pool;
};

[[gnu::noinline]] Start begin_thread(void* block) {
  const os::OwnScope scope;
  const Start start = *static_cast<Start*>(block);
  os::private_heap::release(block);
  track::enter_thread(start.pool);
  watch_for_exit();
  return start;
}

// pthread_exit and cancellation unwind through this frame, so it holds nothing with a destructor.
template <typename Result>
Result run_thread(void* block) {
  const Start start = begin_thread(block);
  return reinterpret_cast<Result (*)(void*)>(start.routine)(start.argument);
}

// `create` takes a start routine and its argument, and gives 0 on success.
template <typename Result, typename Create>
int create_watched(Result (*routine)(void*), void* argument, Create create) {
  if (only_forwards()) return create(routine, argument);
  choose_how_to_serve_new();
  hotspot::jit::before_thread_creation(reinterpret_cast<os::Address>(routine));
  void* block = has_exit_key ? os::private_heap::allocate(sizeof(Start)) : nullptr;
  if (block == nullptr) {
    track::note_loss(track::Loss::out_of_memory);
    return create(routine, argument);
  }
  new (block) Start{reinterpret_cast<void*>(routine), argument, track::this_thread.pool};
  ++host_threads;
  const int result = create(run_thread<Result>, block);
  if (result == 0) {
    dump::start_reporter();
  } else {
    --host_threads;
    os::private_heap::release(block);
  }
  return result;
}

template <typename Function, typename... Rest>
int join(const Next<Function>& next, pthread_t thread, Rest... rest) {
  const int error = next(thread, rest...);
  if (error == 0 && !only_forwards()) track::note_join(thread);
  return error;
}

// Afterwards the thread's state can be gone.
int detach(const Next<int(pthread_t)>& next, pthread_t thread) {
  if (!only_forwards() && thread != 0) track::note_detach(thread);
  return next(thread);
}

template <typename Call>
int without_reporter(Call call) {
  const bool stopped = host_threads == 1 && dump::stop_reporter() == dump::Stop::stopped;
  const int result = call();
  if (stopped) dump::start_reporter();
  return result;
}

}  // namespace

void watch_first_thread() {
  has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
  host_threads = 1;
  track::enter_first_thread();
  watch_for_exit();
}

void watch_later_threads() {
  has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
  // Their number is not known, so none counts as the last. A JVM ends by exit.
  host_threads = std::numeric_limits<int>::max();
  track::introduce_thread = introduce_this_thread;
}

void introduce_this_thread() {
  const os::OwnScope scope;
  track::this_thread.is_known = true;
  if (track::claim_adopted_record()) watch_for_exit();
  std::array<char, track::kLongestThreadName + 1> name{};
  os::system_call(SYS_prctl, PR_GET_NAME, name.data());
  track::set_thread_name(pthread_self(), hotspot::interpret_thread_name(name.data()));
}

void forget_threads_after_fork() {
  host_threads = 1;
  track::forget_other_threads_after_fork();
}

MEMSTAT_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, Routine* routine,
                                  void* argument) noexcept {
  return create_watched(routine, argument, [&](Routine* start, void* value) {
    return next::pthread_create(thread, attributes, start, value);
  });
}

// An old glibc has no C11 threads and no pthread_clockjoin_np, but a program that looks for them finds ours.
MEMSTAT_EXPORT int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  static_assert(thrd_success == 0);
  if (next::thrd_create.get() == nullptr) return thrd_error;
  return create_watched(routine, argument, [&](thrd_start_t start, void* value) {
    return next::thrd_create(thread, start, value);
  });
}

MEMSTAT_EXPORT int pthread_join(pthread_t thread, void** result) {
  return join(next::pthread_join, thread, result);
}

MEMSTAT_EXPORT int pthread_tryjoin_np(pthread_t thread, void** result) noexcept {
  return join(next::pthread_tryjoin_np, thread, result);
}

MEMSTAT_EXPORT int pthread_timedjoin_np(pthread_t thread, void** result, const timespec* deadline) {
  return join(next::pthread_timedjoin_np, thread, result, deadline);
}

MEMSTAT_EXPORT int pthread_clockjoin_np(pthread_t thread, void** result, clockid_t clock,
                                        const timespec* deadline) {
  if (next::pthread_clockjoin_np.get() == nullptr) return ENOSYS;
  return join(next::pthread_clockjoin_np, thread, result, clock, deadline);
}

MEMSTAT_EXPORT int thrd_join(thrd_t thread, int* result) {
  if (next::thrd_join.get() == nullptr) return thrd_error;
  return join(next::thrd_join, thread, result);
}

MEMSTAT_EXPORT int pthread_detach(pthread_t thread) noexcept {
  return detach(next::pthread_detach, thread);
}

MEMSTAT_EXPORT int thrd_detach(thrd_t thread) {
  if (next::thrd_detach.get() == nullptr) return thrd_error;
  return detach(next::thrd_detach, thread);
}

MEMSTAT_EXPORT int pthread_setname_np(pthread_t thread, const char* name) noexcept {
  const int error = next::pthread_setname_np(thread, name);
  if (error == 0 && !only_forwards()) track::set_thread_name(thread, hotspot::interpret_thread_name(name));
  return error;
}

MEMSTAT_EXPORT int prctl(int option, ...) noexcept {
  // Like glibc, this passes on four arguments, however many were given.
  std::array<unsigned long, 4> values{};
  va_list arguments;
  va_start(arguments, option);
  for (unsigned long& value : values) {
    value = va_arg(arguments, unsigned long);
  }
  va_end(arguments);
  const int result = next::prctl(option, values[0], values[1], values[2], values[3]);
  if (result == 0 && option == PR_SET_NAME && dump::is_own_process()) {
    const auto* name = reinterpret_cast<const char*>(values[0]);
    track::set_thread_name(pthread_self(),
                           hotspot::interpret_thread_name({name, strnlen(name, track::kLongestThreadName)}));
  }
  return result;
}

MEMSTAT_EXPORT int unshare(int flags) noexcept {
  return without_reporter([&] { return next::unshare(flags); });
}

MEMSTAT_EXPORT int setns(int descriptor, int type) noexcept {
  return without_reporter([&] { return next::setns(descriptor, type); });
}

}  // namespace memstat::hooks
