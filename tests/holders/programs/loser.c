// Holds and loses blocks in the ways that a leak checker tells apart. With an argument, threads also move
// pointers about.
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#ifdef CHECKED
#include <sanitizer/lsan_interface.h>
#endif

#include "tests/preload/hosts/steps.h"

// NOLINTBEGIN(clang-analyzer-unix.Malloc): losing blocks is the point
struct node {
  struct node* next;
};

struct node* list;
char* inner;
void** mapping;
void** untouched;
__thread void* in_thread;
void* volatile sink;
_Atomic(struct node*) slots[4096];

static struct node* make_list(int count, size_t bytes) {
  struct node* first = NULL;
  while (count-- > 0) {
    struct node* node = calloc(1, bytes);
    node->next = first;
    first = node;
  }
  return first;
}

static __attribute__((noinline)) void hold(void) {
  list = make_list(1000, 101);
  inner = calloc(1, 5003);
  inner += 1000;
  in_thread = calloc(1, 307);
  mapping = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#ifdef CHECKED
  // It searches no mapping unless told to.
  __lsan_register_root_region(mapping, 4096);
#endif
  mapping[7] = calloc(1, 709);
  untouched = malloc(64 << 20);
  untouched[1 << 20] = calloc(1, 811);
}

static __attribute__((noinline)) void lose(void) {
  sink = make_list(500, 203);
  struct node* ring = make_list(2, 401);
  ring->next->next = ring;
  sink = ring;
  sink = calloc(1, 1000003);
  // The only pointer is in a freed block. The free chunk's header then lies in the tail of the lost one.
  void* lost = calloc(1, 2008);
  void** freed = calloc(1, 3000);
  sink = calloc(1, 3001);
  freed[100] = lost;
  sink = freed;
  free(sink);
  sink = NULL;
}

static void* lose_on_thread(void* unused) {
  sink = calloc(1, 607);
  sink = NULL;
  return unused;
}

// Copies of the pointers would count, for any checker.
static __attribute__((noinline)) void wipe_stack(void) {
  volatile char bytes[1 << 16];
  for (size_t index = 0; index < sizeof bytes; ++index)
    bytes[index] = 0;
}

static void* shuffle(void* seed) {
  for (size_t state = (size_t)seed;; state = state * 6364136223846793005U + 1) {
    struct node* node = atomic_exchange(&slots[state >> 52], make_list(2, 64));
    node = atomic_exchange(&slots[state >> 32 & 4095], node);
    if (node != NULL) free(node->next);
    free(node);
  }
  return NULL;
}

int main(int argc, char** argv) {
  (void)argv;
  void* volatile local = calloc(1, 503);
  pthread_t thread;
  hold();
  if (argc > 1) {
    EXPECT(pthread_create(&thread, NULL, shuffle, (void*)1) == 0);
  } else {
    lose();
    EXPECT(pthread_create(&thread, NULL, lose_on_thread, NULL) == 0 && pthread_join(thread, NULL) == 0);
  }
  wipe_stack();
  pause_at("ready");
  free(local);
  return 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc)
