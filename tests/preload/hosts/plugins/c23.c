// Stands in for a C library that has C23's sized frees, and does not call free from them.
#include <stddef.h>

void __libc_free(void* block);

void free_sized(void* block, size_t bytes) {
  (void)bytes;
  __libc_free(block);
}

void free_aligned_sized(void* block, size_t alignment, size_t bytes) {
  (void)alignment, (void)bytes;
  __libc_free(block);
}
