// A JNI library that never frees its blocks.
#include <stdlib.h>
#include <string.h>

enum { kBlockBytes = 16001 };

static void* newest;

void Java_Cases_cacheBlock(void) {
  void** block = malloc(kBlockBytes);
  memset(block, 1, kBlockBytes);
  *block = newest;
  newest = block;
}
