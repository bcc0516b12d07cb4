// Calls jemalloc's own functions, and keeps 3001 + 9001 bytes.
#include <stdlib.h>

void* mallocx(size_t bytes, int flags);
void* rallocx(void* block, size_t bytes, int flags);
size_t xallocx(void* block, size_t bytes, size_t extra_bytes, int flags);
void dallocx(void* block, int flags);
void sdallocx(void* block, size_t bytes, int flags);

void use_jemalloc(void) {
  xallocx(mallocx(3000, 0), 3001, 0, 0);
  rallocx(malloc(17), 9001, 0);
  dallocx(malloc(50021), 0);
  sdallocx(mallocx(70001, 0), 70001, 0);
}
