// Makes memory resident in the ways that its arguments name, and then pauses.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "steps.h"

static const size_t kMB = 1 << 20;
static const size_t kPage = 4096;
static const int kWritable = PROT_READ | PROT_WRITE;
static const int kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

// So that no block counts as leaked.
static void* volatile kept;
static char* untouched;

static void read_pages(const volatile char* start, size_t bytes) {
  for (size_t at = 0; at < bytes; at += kPage) {
    (void)start[at];
  }
}

static void run_thread(void* (*routine)(void*), void* argument) {
  pthread_t thread;
  EXPECT(pthread_create(&thread, NULL, routine, argument) == 0 && pthread_join(thread, NULL) == 0);
}

// 10 MB of 64 are written, and 20 only read, which maps the kernel's zero page.
static void sparse_block(void) {
  char* block = kept = malloc(64 * kMB);
  memset(block, 1, 10 * kMB);
  read_pages(block + 10 * kMB, 20 * kMB);
  untouched = block + 40 * kMB - (size_t)block % getpagesize();
}

// 8 MB by raw system call and 6 MB by mmap, which the kernel merges into one mapping.
static void map_neighbours(size_t bytes) {
  char* raw = (char*)syscall(SYS_mmap, NULL, 8 * kMB + bytes, kWritable, kAnonymous, -1, 0);
  EXPECT(raw != MAP_FAILED &&
         mmap(raw + 8 * kMB, bytes, kWritable, kAnonymous | MAP_FIXED, -1, 0) != MAP_FAILED);
  madvise(raw, 8 * kMB + bytes, MADV_NOHUGEPAGE);
  memset(raw, 1, 11 * kMB);
  memset(raw + 5 * kMB + bytes, 1, 3 * kMB);
}

static void neighbours(void) {
  map_neighbours(16 * kMB);
}

static void terabytes(void) {
  EXPECT(mmap(NULL, (size_t)8 << 40, PROT_NONE, kAnonymous, -1, 0) != MAP_FAILED);
  map_neighbours((size_t)32 << 40);
}

static void protected_pages(void) {
  char* pages = mmap(NULL, 4 * kMB, kWritable, kAnonymous, -1, 0);
  memset(pages, 1, 4 * kMB);
  EXPECT(mprotect(pages, 4 * kMB, PROT_NONE) == 0);
}

// All of the file is in the page cache, whatever part of it is touched through the mapping.
static char* map_new_file(const char* path, size_t bytes) {
  static const char page[4096] = {1};
  const int file = open(path, O_RDWR | O_CREAT, 0600);
  for (size_t at = 0; at < bytes; at += kPage) {
    EXPECT(write(file, page, kPage) > 0);
  }
  char* start = mmap(NULL, bytes, PROT_READ, MAP_SHARED, file, 0);
  EXPECT(start != MAP_FAILED && close(file) == 0);
  return start;
}

static void files(void) {
  map_new_file("cached.bin", 4 * kMB);
  read_pages(map_new_file("gone for good.bin", 3 * kMB), 3 * kMB);
  unlink("gone for good.bin");
}

static void many_files(void) {
  mkdir("segments", 0700);
  for (int index = 0; index < 1500; ++index) {
    char path[32];
    snprintf(path, sizeof path, "segments/%d", index);
    read_pages(map_new_file(path, kPage), kPage);
  }
}

// Of 80 MB, which is more than one of glibc's heaps holds, every fiftieth block stays.
static void* fragment(void* unused) {
  enum { kBlocks = 2560, kBytes = 32 << 10 };
  static void* blocks[kBlocks];
  for (int index = 0; index < kBlocks; ++index) {
    blocks[index] = memset(malloc(kBytes), 1, kBytes);
  }
  for (int index = 0; index < kBlocks; ++index) {
    if (index % 50 != 9) free(blocks[index]);
  }
  return unused;
}

static void fragment_main(void) {
  fragment(NULL);
}

static void fragment_thread(void) {
  run_thread(fragment, NULL);
}

static void million_blocks(void) {
  for (int index = 0; index < 1000000; ++index) {
    kept = memset(malloc(28), 1, 28);
  }
}

static void child(void) {
  if (fork() != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  pause();
}

// Makes a system call fail where its third argument has this value.
static void refuse(unsigned number, unsigned third_argument) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, third_argument, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog program = {sizeof rules / sizeof rules[0], rules};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void no_pagemap(void) {
  refuse(SYS_pread64, kPage);
}

static void no_proc(void) {
  refuse(SYS_openat, O_RDONLY | O_CLOEXEC | O_DSYNC | O_NONBLOCK);
}

static pthread_barrier_t pool_started;

static void* work(void* name) {
  prctl(PR_SET_NAME, name);
  volatile char deep[200 << 10];
  memset((char*)deep, 1, sizeof deep);
  kept = malloc(1009);
  pthread_barrier_wait(&pool_started);
  // A dump signal can end one pause.
  while (pause() < 0) {
  }
  return NULL;
}

static void* allocate_and_end(void* name) {
  pthread_setname_np(pthread_self(), name);
  kept = malloc(2003);
  return NULL;
}

static void pools(void) {
  static char* names[] = {"HttpClient-9-SelectorManager",
                          "HttpClient-10-SelectorManager",
                          "HttpClient-100-SelectorManager",
                          "worker-1",
                          "worker-22",
                          "pool-1-thread-9",
                          "pool-1-..ead-10",
                          "pool-1-..ad-100",
                          "pool-1-..imer-1"};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kMB);
  pthread_barrier_init(&pool_started, NULL, 2);
  for (size_t index = 0; index < sizeof names / sizeof names[0]; ++index) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, &attributes, work, names[index]) == 0);
    pthread_barrier_wait(&pool_started);
  }
  run_thread(allocate_and_end, "loader #7");
}

static void grow(void) {
  kept = memset(malloc(40 * kMB), 1, 40 * kMB);
}

static void shrink(void) {
  free(kept);
}

static void wait_for_test(void) {
  pause_at("paused");
}

int main(int count, char** arguments) {
#define STEP(function) \
  { #function, function }
  static const struct {
    const char* name;
    void (*run)(void);
  } steps[] = {STEP(sparse_block),   STEP(neighbours), STEP(terabytes),     STEP(protected_pages),
               STEP(files),          STEP(many_files), STEP(fragment_main), STEP(fragment_thread),
               STEP(million_blocks), STEP(child),      STEP(no_pagemap),    STEP(no_proc),
               STEP(pools),          STEP(grow),       STEP(shrink),        STEP(wait_for_test)};
  // Huge pages, where they are always on, would round every figure.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  for (int index = 1; index < count; ++index) {
    size_t step = 0;
    while (strcmp(steps[step].name, arguments[index]) != 0) {
      EXPECT(++step < sizeof steps / sizeof steps[0]);
    }
    steps[step].run();
  }
  pause_at("ready");
  unsigned char state = 0;
  EXPECT(untouched == NULL || (mincore(untouched, kPage, &state) == 0 && state == 0));
  return 0;
}
