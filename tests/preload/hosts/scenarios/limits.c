// Hosts that live under the kernel's limits and filters.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "scenario.h"

// From now on the call gives that error on every thread. 0 makes it give 0.
static void refuse(unsigned call, unsigned error) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                 &(struct sock_fprog){4, code}) == 0);
}

static void leak(void) {
  for (int count = 0; count < 20000; ++count) {
    memset(malloc(1000), 1, 1000);
  }
  pause_at("leaked");
}

void leak_with_a_refused_call(void) {
  refuse(strtoul(argument, NULL, 10), EPERM);
  leak();
}

void leak_without_process_vm_readv(void) {
  refuse(SYS_process_vm_readv, ENOSYS);
  leak();
}

// To the shim this looks like a restore from a checkpoint.
void change_pid(void) {
  have_had_a_thread();
  refuse(SYS_getpid, 0);
  pause_at("changed");
}

static void* allocate_and_wait(void* value) {
  memset(malloc(100), 1, 100);
  while (true)
    pause();
  return value;
}

// The argument is "raw" for a call that no hook sees.
void lock_all_memory(void) {
  pthread_attr_t small;
  EXPECT(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, 64 * KB) == 0 &&
         pthread_setattr_default_np(&small) == 0);
  for (int count = 0; count < 8; ++count) {
    start_thread(allocate_and_wait, NULL);
  }
  const int flags = MCL_CURRENT | MCL_FUTURE;
  char* before = mmap(NULL, MB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT((argument == NULL ? mlockall(flags) : syscall(SYS_mlockall, flags)) == 0);
  // The kernel refuses this for locked pages.
  EXPECT(madvise(before, MB, MADV_DONTNEED) != 0 &&
         madvise(mmap(NULL, MB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MB, MADV_DONTNEED) != 0);
  for (int count = 0; count < 32; ++count) {
    EXPECT(malloc(MB) != NULL);
  }
  dprintf(STDOUT_FILENO, "%ld\n", status_kb("VmRSS:"));
}

void print_address_space(void) {
  churn();
  dprintf(STDOUT_FILENO, "%ld\n", status_kb("VmSize:"));
}

void use_up_descriptors(void) {
  if (argument != NULL) have_had_a_thread();
  EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
  // The shim's thread may have held one for a moment.
  for (int round = 0; round < 20; ++round, usleep(1000)) {
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
  }
  pause_at("used up");
  for (int descriptor = 0; descriptor < 64; ++descriptor) {
    EXPECT(fcntl(descriptor, F_GETFD) >= 0);
  }
}

void use_up_mappings(void) {
  // Neighbours that differ are not merged.
  for (int count = 0; mmap(NULL, 4 * KB, count % 2 == 0 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                           -1, 0) != MAP_FAILED;
       ++count) {
  }
  pause_at("used up");
}

static volatile int turns;

// Each value of `path` gives another stack.
static void descend(int levels, int path) {
  if (levels == 0) {
    EXPECT(malloc(8) != NULL);
  } else if (levels <= 13 && (path >> (levels - 1) & 1) != 0) {
    descend(levels - 1, path);
    ++turns;
  } else {
    descend(levels - 1, path);
  }
}

void allocate_from_deep_stacks(void) {
  for (int path = 0; path < 5000; ++path) {
    descend(70, path);
  }
  pause_at("allocated");
}

static void allocate_a_byte(void) {
  EXPECT(malloc(1) != NULL);
}

static void call_below_a_gap(size_t bytes) {
  volatile char* gap = __builtin_alloca(bytes);
  gap[0] = 0;
  allocate_a_byte();
}

static void recurse(int levels) {
  levels == 0 ? call_below_a_gap(16) : recurse(levels - 1);
}

static void* alternate_stacks(void* unused) {
  for (size_t gap = 16; gap <= 1024; gap += 16) {
    for (int call = 0; call < 300; ++call) {
      recurse(8);
    }
    // One of these gaps has the return addresses of the calls above, each in its old place.
    call_below_a_gap(gap);
  }
  return unused;
}

void allocate_over_stale_frames(void) {
  pthread_t other;
  EXPECT(pthread_create(&other, NULL, alternate_stacks, NULL) == 0);
  alternate_stacks(NULL);
  pthread_join(other, NULL);
  pause_at("allocated");
}

void clear_the_umask(void) {
  umask(0);
  pause_at("cleared");
}

// It ends once its input does.
void become_a_daemon(void) {
  if (argument != NULL) {
    EXPECT(daemon(1, 1) == 0);
  } else {
    if (fork() != 0) _exit(0);
    EXPECT(setsid() > 0);
    if (fork() != 0) _exit(0);
  }
  dprintf(STDOUT_FILENO, "pid %d\n", getpid());
  pause_at("detached");
}
