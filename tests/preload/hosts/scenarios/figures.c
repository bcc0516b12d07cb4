// Calls whose effect on the figures is known to the byte.
#include <fcntl.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>

#include "scenario.h"

enum { kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS, kReadWrite = PROT_READ | PROT_WRITE };

static const volatile size_t kTooMuch = SIZE_MAX / 2 - MB;

void idle(void) {
  pause_at("idle");
}

void keep_a_block(void) {
  EXPECT(malloc(3 * MB) != NULL);
  pause_at("kept");
}

void change_mappings(void) {
  char* start = mmap(NULL, 64 * MB, PROT_NONE, kAnonymous | MAP_NORESERVE, -1, 0);
  pause_at("reserved");
  EXPECT(mmap64(start + MB, 8 * MB, kReadWrite, kAnonymous | MAP_FIXED, -1, 0) == start + MB);
  pause_at("committed by mmap");
  EXPECT(mprotect(start + 8 * MB, 4 * MB, kReadWrite) == 0);
  pause_at("committed by mprotect");
  EXPECT(mmap(start + 2 * MB, 2 * MB, PROT_NONE, kAnonymous | MAP_FIXED, -1, 0) == start + 2 * MB);
  EXPECT(mprotect(start + 11 * MB, MB, PROT_NONE) == 0);
  pause_at("uncommitted");
  EXPECT(munmap(start + 10 * MB, 4 * MB) == 0);
  pause_at("split");
  char* moved = mremap(start + 4 * MB, MB, 20 * MB, MREMAP_MAYMOVE);
  EXPECT(moved != MAP_FAILED);
  pause_at("moved and grown");
  EXPECT(mremap(start, 4 * MB, 3 * MB, 0) == start);
  pause_at("shrunk");
  EXPECT(munmap(start, 3 * MB) == 0 && munmap(start + 5 * MB, 5 * MB) == 0);
  EXPECT(munmap(start + 14 * MB, 50 * MB) == 0 && munmap(moved, 20 * MB - 1) == 0);
  pause_at("unmapped");
  EXPECT(mmap(NULL, 5000, PROT_READ, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0) != MAP_FAILED);
  pause_at("file");
}

static pthread_barrier_t barrier;

static void* fill_some_stack(void* unused) {
  char used[128 * KB];
  explicit_bzero(used, sizeof used);
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return unused;
}

void start_100_threads(void) {
  pthread_t threads[100];
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 512 * KB);
  pthread_barrier_init(&barrier, NULL, 101);
  pause_at("before");
  for (int index = 0; index < 100; ++index) {
    EXPECT(pthread_create(&threads[index], &attributes, fill_some_stack, NULL) == 0);
  }
  void* large = malloc(64 * MB);
  pthread_barrier_wait(&barrier);
  pause_at("running");
  pthread_barrier_wait(&barrier);
  for (int index = 0; index < 100; ++index) {
    pthread_join(threads[index], NULL);
  }
  free(large);
  pause_at("ended");
}

static _Atomic(void*) passed_blocks[16];

static void* pass_blocks(void* seed) {
  unsigned state = (uintptr_t)seed;
  for (int round = 0; round < 100000; ++round) {
    void* mine = realloc(malloc(1 + rand_r(&state) % 200), 1 + rand_r(&state) % 3000);
    void* theirs = atomic_exchange(&passed_blocks[round % 16], mine);
    free(realloc(theirs, 1 + rand_r(&state) % 3000));
  }
  return NULL;
}

void pass_blocks_between_threads(void) {
  pthread_t threads[8];
  for (uintptr_t index = 0; index < 8; ++index) {
    threads[index] = start_thread(pass_blocks, (void*)index);
  }
  for (int index = 0; index < 8; ++index) {
    pthread_join(threads[index], NULL);
  }
  for (int index = 0; index < 16; ++index) {
    free(passed_blocks[index]);
  }
  pause_at("freed");
}

// Says what this allocator does, and keeps 1009 bytes, and one block for each result that is not null.
void realloc_at_the_edges(void) {
  say(realloc(NULL, 0) == NULL ? "null" : "block");
  say(realloc(malloc(503), 0) == NULL ? "null" : "block");
  void* kept = malloc(1009);
  EXPECT(realloc(kept, kTooMuch) == NULL);  // NOLINT(bugprone-suspicious-realloc-usage)
  pause_at("done");
  free(kept);
  pause_at("freed");
}

void watch_errno(void) {
  static void* blocks[2000];
  // These spread over enough address space, and come fast enough, to take each slow path of the shim.
  for (int round = 0; round < 20; ++round) {
    errno = EDOM;
    for (int index = 0; index < 2000; ++index) {
      blocks[index] = malloc(round == 0 ? 100 * KB : 100);
    }
    for (int index = 0; index < 2000; ++index) {
      free(blocks[index]);
    }
    churn();
    EXPECT(errno == EDOM);
  }
  have_had_a_thread();
  EXPECT(errno == EDOM);
  EXPECT(malloc(kTooMuch) == NULL && errno == ENOMEM);
  EXPECT(munmap((void*)1, 1) == -1 && errno == EINVAL);
  EXPECT(calloc(kTooMuch, 4) == NULL && errno == ENOMEM);
  EXPECT(mmap(NULL, KB, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED && errno == EBADF);
  EXPECT(mremap((void*)1, KB, KB, 0) == MAP_FAILED && errno == EINVAL);
  EXPECT(setns(-1, 0) == -1 && errno == EBADF);
  pause_at("done");
}

void make_failing_calls(void) {
  char* pages = mmap(NULL, MB, kReadWrite, kAnonymous, -1, 0);
  void* block = malloc(1013);
  pause_at("before");
  void* aligned = block;
  EXPECT(malloc(kTooMuch) == NULL && calloc(kTooMuch, 4) == NULL && pvalloc(SIZE_MAX) == NULL);
  EXPECT(reallocarray(block, kTooMuch, 4) == NULL && memalign(64, kTooMuch) == NULL);
  EXPECT(posix_memalign(&aligned, 24, 100) == EINVAL && posix_memalign(&aligned, 64, kTooMuch) == ENOMEM);
  EXPECT(mmap(NULL, kTooMuch, PROT_NONE, kAnonymous, -1, 0) == MAP_FAILED);
  EXPECT(mmap(pages + 1, MB, PROT_NONE, kAnonymous | MAP_FIXED, -1, 0) == MAP_FAILED);
  EXPECT(munmap(pages + 1, MB) == -1 && (on_musl() || mprotect(pages + 1, MB, PROT_NONE) == -1));
  EXPECT(mremap(pages, MB, 2 * MB, MREMAP_FIXED, pages) == MAP_FAILED);
  pause_at("after");
}

// Under `ulimit -v`. Leaves less than a page of address space, and then allocates where the shim has no
// table.
void exhaust_address_space(void) {
  if (argument != NULL) have_had_a_thread();
  mallopt(M_TOP_PAD, 2 * MB);
  free(malloc(100 * KB));
  char* spare = mmap(NULL, 128 * MB, PROT_NONE, kAnonymous, -1, 0);
  EXPECT(spare != MAP_FAILED);
  for (size_t bytes = 64 * MB; bytes >= 4 * KB; bytes /= 2) {
    while (mmap(NULL, bytes, PROT_NONE, kAnonymous, -1, 0) != MAP_FAILED) {
    }
  }
  EXPECT(munmap(spare, MB + 4 * KB) == 0);
  errno = EDOM;
  char* block = malloc(MB);
  EXPECT(block != NULL && errno == EDOM);
  memset(block, 1, MB);
  // More than the shim has room for in hand.
  call_from_many_sites(malloc, 7, 20000);
  pause_at("exhausted");
  pause_at("still exhausted");
  free(block);
  EXPECT(munmap(spare + 2 * MB, 126 * MB) == 0);
  churn();
  pause_at("recovered");
}

void allocate_at_a_million_sites(void) {
  pause_at("before");
  call_from_many_sites(malloc, 7, 1000000);
  churn();
  pause_at("after");
}
