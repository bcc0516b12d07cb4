// Hosts that the shim could block, crash or rob of a signal.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>

#include "scenario.h"

static volatile sig_atomic_t calls;

static void count_call(int number) {
  calls += number == SIGUSR2;
}

static void start_timer(long period_ns) {
  timer_t timer = NULL;
  EXPECT(timer_create(CLOCK_MONOTONIC,
                      &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR2}, &timer) == 0);
  EXPECT(timer_settime(timer, 0, &(struct itimerspec){{0, period_ns}, {0, period_ns}}, NULL) == 0);
}

void wait_for_a_signal(void) {
  sigset_t none;
  EXPECT(sigemptyset(&none) == 0 && signal(SIGUSR2, count_call) != SIG_ERR);
  sigsuspend(&none);
  _exit(calls == 0);
}

void signal_within_the_family(void) {
  signal(SIGUSR2, count_call);
  EXPECT(kill(getpid(), SIGUSR2) == 0 && raise(SIGUSR2) == 0 &&
         sigqueue(getpid(), SIGUSR2, (union sigval){7}) == 0);
  EXPECT(calls == 3);
  sigset_t ours;
  EXPECT(sigemptyset(&ours) == 0 && sigaddset(&ours, SIGUSR2) == 0 &&
         sigprocmask(SIG_BLOCK, &ours, NULL) == 0);
  for (int executes = 0; executes < 2; ++executes) {
    calls = 0;
    const pid_t child = fork();
    if (child == 0 && executes) execl("/proc/self/exe", "scenarios", "wait_for_a_signal", NULL);
    if (child == 0) wait_for_a_signal();
    int status = -1;
    EXPECT(kill(child, SIGUSR2) == 0 && waitpid(child, &status, 0) == child && status == 0);
  }
  EXPECT(sigprocmask(SIG_UNBLOCK, &ours, NULL) == 0);
  start_timer(1000000);
  while (calls < 10)
    pause();
}

// It would never end if each signal got a dump at once.
void work_under_a_flood_of_signals(void) {
  start_timer(100000);
  for (volatile long round = 0; round < 300000000; ++round) {
  }
}

void signal_itself_often(void) {
  for (int count = 0; count < 500; ++count) {
    EXPECT(kill(getpid(), SIGUSR2) == 0);
  }
  EXPECT(malloc(7001) != NULL && kill(getpid(), SIGUSR2) == 0);
  pause_at("signalled");
}

static void end_well(int number) {
  signal(SIGUSR2, SIG_IGN);
  _exit(number == SIGSEGV ? 0 : 1);
}

void fault_inside_a_hook(void) {
  signal(SIGSEGV, end_well);
  sigaction(SIGUSR2, NULL, mmap(NULL, 4 * KB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  _exit(2);
}

static void* protect_for_ever(void* page) {
  pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  while (true)
    mprotect(page, 4 * KB, PROT_READ);
  return page;
}

void cancel_asynchronously(void) {
  void* page = mmap(NULL, 4 * KB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int count = 0; count < 100; ++count) {
    const pthread_t thread = start_thread(protect_for_ever, page);
    usleep(500);
    EXPECT(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
  }
  churn();
}

static void* end_at_once(void* value) {
  return value;
}

void ask_whether_a_thread_has_ended(void) {
  const pthread_t thread = start_thread(end_at_once, NULL);
  while (old_pthread_kill(thread, 0) != ESRCH)
    usleep(1000);
  EXPECT(pthread_kill(thread, 0) == 0);
}

// Runs the scenario that the argument names, with a terminal for stderr that has room for one byte.
void run_on_an_unread_terminal(void) {
  int master = -1;
  int terminal = -1;
  char byte = 0;
  EXPECT(openpty(&master, &terminal, NULL, NULL, NULL) == 0 && fcntl(terminal, F_SETFL, O_NONBLOCK) == 0);
  for (int round = 0; round < 3; ++round, usleep(20000)) {
    while (write(terminal, "x", 1) == 1) {
    }
  }
  EXPECT(fcntl(terminal, F_SETFL, 0) == 0 && dup2(terminal, STDERR_FILENO) == STDERR_FILENO);
  while (poll(&(struct pollfd){terminal, POLLOUT, 0}, 1, 1) == 0 && read(master, &byte, 1) == 1) {
  }
  execl("/proc/self/exe", "scenarios", argument, NULL);
}

void truncate_a_debug_file(void) {
  void* plugin = open_plugin("./libsplit.so", RTLD_LOCAL);
  ((void* (*)(void))function_in(plugin, "allocate_first"))();
  EXPECT(truncate("libsplit.debug", 0) == 0);
  ((void* (*)(void))function_in(plugin, "allocate_second"))();
  pause_at("truncated");
}

void reload_a_library(void) {
  for (int count = 0; count < 300; ++count) {
    void* plugin = open_plugin("libunnamed.so", RTLD_LOCAL);
    ((void* (*)(void))function_in(plugin, "allocate_first"))();
    EXPECT(dlclose(plugin) == 0);
  }
  pause_at("reloaded");
}

// glibc unmaps the heaps of blocks whose records stay, and a dump's own blocks then get their addresses.
static void* free_past_the_hooks(void* value) {
  enum { kBlocks = 5000000 };
  static void* blocks[kBlocks];
  void (*libc_free)(void*) = function_in(open_plugin("libc.so.6", RTLD_LOCAL), "free");
  for (int index = 0; index < kBlocks; ++index) {
    blocks[index] = malloc(24);
  }
  void* last = malloc(100000);
  for (int index = 0; index < kBlocks; ++index) {
    libc_free(blocks[index]);
  }
  // A large free makes glibc merge the small ones.
  libc_free(last);
  *(void**)value = blocks[kBlocks / 2];
  return NULL;
}

void leave_stale_records(void) {
  for (int count = 0; count < 50000; ++count) {
    EXPECT(mmap(NULL, 4 * KB, count % 2 == 0 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
           MAP_FAILED);
  }
  void* middle = NULL;
  EXPECT(pthread_join(start_thread(free_past_the_hooks, &middle), NULL) == 0);
  while (mmap(NULL, 64 * KB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) > middle) {
  }
  pause_at("stale");
  pause_at("still stale");
}
