// Built as libjvm.so, it stands in for a JVM that is not HotSpot: it has none of HotSpot's symbols.
#include <stdlib.h>
#include <sys/mman.h>

void* exported_leak(size_t bytes) {
  void* heap = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return heap == MAP_FAILED ? NULL : malloc(bytes);
}
