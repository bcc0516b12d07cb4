// Threads, fork and exit.
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <threads.h>

#include "scenario.h"

static void expect_success_of(pid_t child) {
  int status = -1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void be_a_busy_child(void) {
  churn();
  call_from_many_sites(malloc, 7, 3);
  signal(SIGUSR2, SIG_IGN);
  exit(0);
}

void fork_under_load(void) {
  start_workers(8, churn);
  for (long round = 0; keeps_going(round, 1000); ++round) {
    const pid_t child = fork();
    if (child == 0) be_a_busy_child();
    expect_success_of(child);
  }
  stop_workers();
}

static pthread_mutex_t fork_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_and_churn(void) {
  pthread_mutex_lock(&fork_mutex);
  churn();
}

static void churn_and_unlock(void) {
  churn();
  pthread_mutex_unlock(&fork_mutex);
}

static void churn_under_the_mutex(void) {
  lock_and_churn();
  churn_and_unlock();
}

void fork_with_allocating_handlers(void) {
  pthread_atfork(lock_and_churn, churn_and_unlock, churn_and_unlock);
  start_workers(2, churn_under_the_mutex);
  for (long round = 0; keeps_going(round, 100); ++round) {
    const pid_t child = fork();
    if (child == 0) be_a_busy_child();
    expect_success_of(child);
  }
  stop_workers();
}

// The child takes a dump of its own.
void fork_and_dump(void) {
  have_had_a_thread();
  EXPECT(malloc(1009) != NULL);
  const pid_t child = fork();
  if (child == 0) {
    EXPECT(malloc(2003) != NULL);
    exit(kill(getpid(), SIGUSR2));
  }
  expect_success_of(child);
  pause_at("forked");
}

// A child of vfork resets its signals, as Python's does, in its parent's memory.
void reset_signals_after_vfork(void) {
  signal(SIGUSR2, SIG_IGN);
  const pid_t child = vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child == 0) _exit(signal(SIGUSR2, SIG_DFL) == SIG_ERR);
  expect_success_of(child);
  EXPECT(signal(SIGUSR2, SIG_IGN) == SIG_IGN);
  pause_at("reset");
}

static void allocate_with_little_stack(void) {
  char used[2 * KB];
  explicit_bzero(used, sizeof used);
  churn();
  have_had_a_thread();
}

// glibc takes no less than 128 KB on Arm.
static size_t smallest_stack_bytes(void) {
  const size_t least = sysconf(_SC_THREAD_STACK_MIN);
  return least > 16 * KB ? least : 16 * KB;
}

static void* use_little_stack(void* unused) {
  // Arm's frames are larger.
  char used[smallest_stack_bytes() - (smallest_stack_bytes() > 16 * KB ? 14 : 10) * KB];
  explicit_bzero(used, sizeof used);
  allocate_with_little_stack();
  // The kernel's frame for a signal takes 3.4 KB with AVX-512.
  raise(SIGUSR2);
  return unused;
}

void use_the_smallest_stack(void) {
  pthread_t thread = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  EXPECT(pthread_attr_setstacksize(&attributes, smallest_stack_bytes()) == 0);
  EXPECT(pthread_create(&thread, &attributes, use_little_stack, NULL) == 0);
  pthread_join(thread, NULL);
}

static void* ask_for_attributes(void* other) {
  const pthread_t threads[] = {pthread_self(), *(pthread_t*)other};
  for (int index = 0; index < 2; ++index) {
    pthread_attr_t attributes;
    EXPECT(pthread_getattr_np(threads[index], &attributes) == 0);
    pthread_attr_destroy(&attributes);
  }
  return NULL;
}

void ask_for_thread_attributes(void) {
  pthread_t first = pthread_self();
  for (long round = 0; keeps_going(round, 300); ++round) {
    pthread_t thread = start_thread(ask_for_attributes, &first);
    ask_for_attributes(&first);
    pthread_join(thread, NULL);
  }
}

// The kernel refuses both to a process with a second thread, and neither changes anything.
static void expect_one_thread(void) {
  EXPECT(unshare(CLONE_THREAD) == 0);
  const int time_namespace = open("/proc/self/ns/time", O_RDONLY);
  EXPECT(setns(time_namespace, 0) == 0 || errno != EUSERS);
  close(time_namespace);
}

void enter_namespaces(void) {
  expect_one_thread();
  pause_at("alone");
  expect_one_thread();
  for (int round = 0; round < 50; ++round) {
    have_had_a_thread();
    // The kernel lets a thread be joined a moment before it has left the process.
    for (int tries = 0; tries < 5000 && unshare(CLONE_THREAD) != 0; ++tries) {
      usleep(1000);
    }
    expect_one_thread();
  }
  pause_at("alone again");
}

static pthread_key_t late_key;

static void free_in_the_last_round(void* round) {
  free(malloc(1021));
  if ((uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS) pthread_setspecific(late_key, (char*)round + 1);
}

static int set_late_key(void* unused) {
  (void)unused;
  // glibc frees this text after all destructors.
  EXPECT(strerror(-1) != NULL);
  return pthread_setspecific(late_key, (void*)1);
}

static void run_short_threads(int count) {
  while (count-- > 0) {
    thrd_t thread = 0;
    int result = -1;
    EXPECT(thrd_create(&thread, set_late_key, NULL) == thrd_success);
    EXPECT(thrd_join(thread, &result) == thrd_success && result == 0);
  }
}

void free_after_destructors(void) {
  pthread_key_create(&late_key, free_in_the_last_round);
  run_short_threads(100);
  pause_at("warm");
  pause_at("before");
  run_short_threads(20000);
  pause_at("after");
}

void exit_under_load(void) {
  for (int index = 0; index < 100; ++index) {
    EXPECT(atexit(churn) == 0);
  }
  start_workers(4, churn);
  // Not kill: another thread could take that signal, and not have run its handler by the exit.
  raise(SIGUSR2);
  if (argument != NULL) _exit(7);
  exit(7);
}

static void* outlive_the_first_thread(void* first) {
  pthread_join((pthread_t)first, NULL);
  say("last");
  return NULL;
}

void end_with_the_last_thread(void) {
  start_thread(outlive_the_first_thread, (void*)pthread_self());
  pthread_exit(NULL);
}

static void* churn_with_a_cancel_pending(void* finished) {
  pthread_cancel(pthread_self());
  churn();
  raise(SIGUSR2);
  *(bool*)finished = true;
  pthread_testcancel();
  return NULL;
}

void cancel_an_allocating_thread(void) {
  bool finished = false;
  void* result = NULL;
  pthread_join(start_thread(churn_with_a_cancel_pending, &finished), &result);
  EXPECT(finished && result == PTHREAD_CANCELED);
  pause_at("cancelled");
}
