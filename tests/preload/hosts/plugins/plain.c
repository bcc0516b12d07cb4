#include <dlfcn.h>

#include "../steps.h"

static __thread char scratch[1000];

void touch_tls(void) {
  ++scratch[0];
}

void* allocate(size_t bytes) {
  return malloc(bytes);
}

void release(void* block) {
  free(block);
}

// Only this library's RUNPATH leads to it.
void open_sibling(void) {
  EXPECT(dlopen("libsibling.so", RTLD_NOW) != NULL);
}
