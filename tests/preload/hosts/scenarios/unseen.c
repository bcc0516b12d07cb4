// Hosts that get memory by other ways than malloc and mmap, or give it back so.
#include <dlfcn.h>
#include <sys/shm.h>
#include <sys/syscall.h>

#include "scenario.h"

static void* leak_past_the_hooks(void* value) {
  void* (*libc_malloc)(size_t) = function_in(open_plugin("libc.so.6", RTLD_LOCAL), "malloc");
  static void* freed[2000];
  for (int index = 0; index < 2000; ++index) {
    memset(libc_malloc(10 * KB), 1, 10 * KB);
    freed[index] = memset(malloc(4 * KB), 1, 4 * KB);
  }
  for (int index = 0; index < 2000; ++index) {
    free(freed[index]);
  }
  return value;
}

void bypass_the_hooks(void) {
  if (argument == NULL) {
    leak_past_the_hooks(NULL);
  } else {
    EXPECT(pthread_join(start_thread(leak_past_the_hooks, NULL), NULL) == 0);
  }
  pause_at("leaked");
}

// By the allocator's function that the argument names.
void bypass_by_another_name(void) {
  have_had_a_thread();
  void* (*allocate)(size_t, int) = function_in(open_plugin(getenv("ALLOCATOR"), RTLD_LOCAL), argument);
  for (int count = 0; count < 2500; ++count) {
    memset(allocate(8 * KB, 0), 1, 8 * KB);
  }
  pause_at("leaked");
}

// glibc keeps these on lists, and their headers call them used.
void free_tiny_blocks(void) {
  static void* blocks[300000];
  for (int index = 0; index < 300000; ++index) {
    blocks[index] = malloc(24 + index % 3 * 16);
  }
  for (int index = 0; index < 300000; ++index) {
    free(blocks[index]);
  }
  pause_at("freed");
}

void grow_the_heap_by_hand(void) {
  churn();
  memset(sbrk(8 * MB), 1, 8 * MB);
  char* end = sbrk(0);
  EXPECT(syscall(SYS_brk, end + 4 * MB) == (long)(end + 4 * MB));
  memset(end, 1, 4 * MB);
  pause_at("grown");
}

void attach_shared_memory(void) {
  const int segment = shmget(IPC_PRIVATE, 3 * MB, 0600);
  void* memory = shmat(segment, NULL, 0);
  EXPECT(shmctl(segment, IPC_RMID, NULL) == 0);
  pause_at("attached");
  EXPECT(shmdt(memory) == 0);
  pause_at("detached");
}

static void* end_at_once(void* id) {
  *(_Atomic long*)id = syscall(SYS_gettid);
  return NULL;
}

void forget_to_join(void) {
  pthread_attr_t attributes;
  pthread_t threads[30];
  EXPECT(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, MB) == 0);
  for (int index = 0; index < 30; ++index) {
    _Atomic long id = 0;
    EXPECT(pthread_create(&threads[index], &attributes, end_at_once, (void*)&id) == 0);
    while (id == 0 || syscall(SYS_tgkill, getpid(), id, 0) == 0)
      usleep(100);
  }
  pause_at("ended");
  for (int index = 0; index < 30; index += 3) {
    EXPECT(pthread_join(threads[index], NULL) == 0 && pthread_detach(threads[index + 1]) == 0);
    EXPECT(pthread_tryjoin_np(threads[index + 2], NULL) == 0);
  }
  pause_at("joined");
}

void use_jemallocs_own_calls(void) {
  void* plugin = open_plugin("libsized.so", RTLD_LOCAL);
  ((void (*)(void))function_in(plugin, "use_jemalloc"))();
  ((void (*)(void*, size_t, int))function_in(RTLD_DEFAULT, "sdallocx"))(malloc(MB), MB, 0);
  pause_at("used");
}

__attribute__((weak)) void free_sized(void* block, size_t bytes);
__attribute__((weak)) void free_aligned_sized(void* block, size_t alignment, size_t bytes);
__attribute__((weak)) void sdallocx(void* block, size_t bytes, int flags);

void free_with_sizes(void) {
  free_sized(malloc(5003), 5003);
  free_aligned_sized(aligned_alloc(64, 6400), 64, 6400);
  pause_at("freed");
  // Programs look for these to learn whether they run over jemalloc.
  EXPECT(sdallocx == NULL && dlsym(RTLD_DEFAULT, "mallocx") == NULL);
}

// The bytes stay level, while the count falls by two million.
void merge_tiny_blocks(void) {
  static void* blocks[2000000];
  for (int index = 0; index < 2000000; ++index) {
    blocks[index] = malloc(1);
  }
  for (int index = 0; index < 2000000; ++index) {
    free(blocks[index]);
    if (index % 100 == 0) EXPECT(malloc(100) != NULL);
  }
  pause_at("merged");
}
