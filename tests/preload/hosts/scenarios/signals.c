// Hosts that care about signals, descriptors and streams.
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "scenario.h"

static volatile sig_atomic_t calls;

static void count_call(int number) {
  calls += number == SIGUSR2;
}

static void count_call_with_info(int number, siginfo_t* info, void* context) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  EXPECT(sigismember(&blocked, SIGHUP) && !sigismember(&blocked, SIGINT));
  EXPECT(info->si_pid == getppid() && context != NULL);
  count_call(number);
}

static sighandler_t present_handler(void) {
  struct sigaction action;
  EXPECT(sigaction(SIGUSR2, NULL, &action) == 0);
  return action.sa_handler;
}

void install_own_handlers(void) {
  EXPECT(signal(SIGUSR2, count_call) == SIG_DFL);
  pause_at("signal");
  EXPECT(calls == 1 && present_handler() == count_call);

  struct sigaction action = {.sa_sigaction = count_call_with_info, .sa_flags = SA_SIGINFO};
  sigaddset(&action.sa_mask, SIGHUP);
  struct sigaction old;
  EXPECT(sigaction(SIGUSR2, &action, &old) == 0 && old.sa_handler == count_call);
  pause_at("sigaction");
  EXPECT(calls == 2);

  action = (struct sigaction){.sa_handler = count_call, .sa_flags = (int)SA_RESETHAND};
  EXPECT(sigaction(SIGUSR2, &action, NULL) == 0);
  pause_at("one shot");
  EXPECT(calls == 3 && present_handler() == SIG_DFL);

  signal(SIGUSR2, SIG_IGN);
  pause_at("ignored");
  EXPECT(calls == 3 && present_handler() == SIG_IGN);
}

// sysv_signal is not among the hooks, so it gives away the shim's handler.
void restore_the_shims_handler(void) {
  signal(SIGUSR2, count_call);
  signal(SIGUSR2, sysv_signal(SIGUSR2, SIG_IGN));
  pause_at("restored");
  EXPECT(calls == 1);
}

void take_signals_on_a_small_stack(void) {
  static struct {
    char below[16 * KB];
    char stack[16 * KB];
  } memory;
  const stack_t stack = {.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
  const struct sigaction action = {.sa_handler = count_call, .sa_flags = SA_ONSTACK};
  EXPECT(sigaltstack(&stack, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
  pause_at("ready");
  EXPECT(calls == 1);
  for (size_t index = 0; index < sizeof memory.below; ++index) {
    EXPECT(memory.below[index] == 0);
  }
}

void wait_for_sigterm(void) {
  // The shim's thread starts before the host blocks the signal.
  have_had_a_thread();
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &wanted, NULL);
  for (long round = 0; keeps_going(round, 1000); ++round) {
    int number = 0;
    kill(getpid(), SIGTERM);
    EXPECT(sigwait(&wanted, &number) == 0 && number == SIGTERM);
  }
}

static void use_streams(void) {
  char* line = NULL;
  size_t size = 0;
  FILE* file = fopen("/proc/self/stat", "r");
  EXPECT(getline(&line, &size, file) > 0);
  flockfile(stderr);
  fflush(NULL);
  funlockfile(stderr);
  fclose(file);
  free(line);
  churn();
}

void keep_using_streams(void) {
  if (argument != NULL) start_workers(4, use_streams);
  for (long round = 0; keeps_going(round, 3000); ++round) {
    use_streams();
  }
  stop_workers();
}

// Standard error's number goes to the file "data", and the next ones too.
void reuse_descriptors(void) {
  closefrom(STDERR_FILENO);
  const int flags = O_RDWR | O_CREAT | (argument == NULL ? 0 : O_APPEND);
  for (int expected = STDERR_FILENO; expected < 10; ++expected) {
    EXPECT(open("data", flags, 0600) == expected);
  }
  EXPECT(write(STDERR_FILENO, "precious", 8) == 8);
  churn();
  pause_at("reused");
  for (int descriptor = STDERR_FILENO + 1; descriptor < 10; ++descriptor) {
    EXPECT(lseek(descriptor, 0, SEEK_CUR) == 0);
  }
}

// By the size, since a folder that the shim lists has a large offset too.
static int is_early_in_a_dump(int descriptor) {
  struct stat file;
  return (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY && fstat(descriptor, &file) == 0 &&
         file.st_size >= (off_t)(100 * KB) && file.st_size < (off_t)(2000 * KB);
}

// Waits until the shim's thread has a dump's file open, and takes its number for the file "data".
void take_over_the_dumps_descriptor(void) {
  call_from_many_sites(malloc, 7, 20000);
  // Before the shim has a thread, which could hold the lowest number just then.
  const int data = open("data", O_RDWR | O_CREAT, 0600);
  have_had_a_thread();
  const int taken = data + 1;
  while (!is_early_in_a_dump(taken)) {
    kill(getpid(), SIGUSR2);
    usleep(100);
  }
  EXPECT(dup2(data, taken) == taken);
  // This waits for the shim's thread to end.
  unshare(0);
  EXPECT(fcntl(taken, F_GETFD) == 0);
}

void be_unprivileged(void) {
  have_had_a_thread();
  EXPECT(setuid(geteuid() == 0 ? 65534 : geteuid()) == 0);
  pause_at("idle");
}

void use_all_descriptors(void) {
  const struct rlimit limit = {3, 3};
  EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  pause_at("idle");
}

void limit_file_size(void) {
  const struct rlimit limit = {500, 500};
  EXPECT(setrlimit(RLIMIT_FSIZE, &limit) == 0);
  pause_at("idle");
}

// The shim's thread has a file of /proc open for a moment now and then.
static bool stays_open(int descriptor) {
  for (int tries = 0; fcntl(descriptor, F_GETFD) >= 0; ++tries) {
    if (descriptor <= STDERR_FILENO || tries == 1000) return true;
    usleep(1000);
  }
  return false;
}

static void* print_state(void* unused) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < SIGRTMAX; ++number) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    printf("%d: %s %p\n", number, sigismember(&blocked, number) ? "blocked" : "open", action.sa_handler);
  }
  for (int descriptor = 0; descriptor < 1024; ++descriptor) {
    if (stays_open(descriptor)) printf("descriptor %d\n", descriptor);
  }
  fflush(stdout);
  return unused;
}

enum { kWatchedDescriptors = 512 };

static int count_descriptors_unlike(const bool* is_own) {
  int count = 0;
  for (int descriptor = 0; descriptor < kWatchedDescriptors; ++descriptor) {
    count += (fcntl(descriptor, F_GETFD) >= 0) != is_own[descriptor];
  }
  return count;
}

// It holds ever more descriptors, so that the shim gets numbers that it has never had.
void fork_during_dumps(void) {
  bool is_own[kWatchedDescriptors];
  for (int descriptor = 0; descriptor < kWatchedDescriptors; ++descriptor) {
    is_own[descriptor] = fcntl(descriptor, F_GETFD) >= 0;
  }
  have_had_a_thread();
  for (long round = 0; keeps_going(round, 1000); ++round) {
    if (round % 4 == 0 && round < 1600) is_own[open("/dev/null", O_WRONLY | O_NONBLOCK)] = true;
    const pid_t child = fork();
    if (child == 0) _exit(count_descriptors_unlike(is_own));
    int status = -1;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }
    EXPECT(status == 0);
  }
}

void print_what_a_host_can_see(void) {
  printf("errno %d\n", errno);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &blocked, NULL);
  signal(SIGINT, SIG_IGN);
  print_state(NULL);
  errno = EDOM;
  pause_at("ready");
  churn();
  printf("errno %d\n", errno);
  pthread_join(start_thread(print_state, NULL), NULL);
  print_state(NULL);
  if (fork() == 0) _exit(print_state(NULL) == NULL ? 0 : 1);
  wait(NULL);
  fputs("the last word\n", stderr);
  exit(42);
}
