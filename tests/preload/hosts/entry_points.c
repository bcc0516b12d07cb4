// Allocates through each C entry point, from a function of its own and with a size of its own.
#include <malloc.h>
#include <stdint.h>

#include "steps.h"

void* via_malloc(void) {
  return malloc(1009);
}
void* via_tiny_malloc(void) {
  return malloc(3);
}
void* via_empty_malloc(void) {
  return malloc(0);
}
void* via_huge_malloc(void) {
  return malloc((64 << 20) + 7);
}
void* via_calloc(void) {
  return calloc(7, 1013);
}
void* via_realloc(void* block) {
  return realloc(block, 70001);
}
void* via_null_realloc(void) {
  return realloc(NULL, 1019);
}
void* via_reallocarray(void* block) {
  return reallocarray(block, 3, 1021);
}
void* via_aligned_alloc(void) {
  return aligned_alloc(64, 1088);
}
void* via_memalign(void) {
  return memalign(65536, 1031);
}
void* via_valloc(void) {
  return valloc(1033);
}
void* via_pvalloc(void) {
  return pvalloc(4099);
}
void* via_strdup(void) {
  return strdup("seventeen letters");
}

void* via_posix_memalign(void) {
  void* block = NULL;
  return posix_memalign(&block, 256, 1039) == 0 ? block : NULL;
}

void* before_resizing(void) {
  return malloc(11);
}

static void fail_to_allocate(void* block) {
  volatile size_t too_much = SIZE_MAX / 2;
  void* none = NULL;
  errno = 0;
  EXPECT(malloc(too_much) == NULL);
  EXPECT(calloc(too_much, 4) == NULL && errno == ENOMEM);
  EXPECT(posix_memalign(&none, 3, 10) == EINVAL);
  void* volatile kept = block;
  EXPECT(reallocarray(kept, too_much, 4) == NULL);
  EXPECT(realloc(kept, too_much) == NULL);
}

int main(void) {
  pause_at("start");
  void* tiny[5];
  for (int index = 0; index < 5; ++index) {
    tiny[index] = via_tiny_malloc();
  }
  void* blocks[] = {via_malloc(),
                    via_empty_malloc(),
                    via_huge_malloc(),
                    via_calloc(),
                    via_realloc(before_resizing()),
                    via_null_realloc(),
                    via_reallocarray(before_resizing()),
                    via_aligned_alloc(),
                    via_memalign(),
                    via_valloc(),
                    via_pvalloc(),
                    via_strdup(),
                    via_posix_memalign()};
  fail_to_allocate(blocks[0]);
  pause_at("allocated");

  errno = EDOM;
  for (size_t index = 0; index < sizeof blocks / sizeof blocks[0]; ++index) {
    free(blocks[index]);
  }
  EXPECT(errno == EDOM);
  for (int index = 0; index < 5; ++index) {
    free(realloc(tiny[index], 0));
  }
  pause_at("freed");
  return 0;
}
