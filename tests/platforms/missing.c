// What the native hosts call and glibc 2.17 lacks. scripts/check-platforms links them with it.
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

char __libc_single_threaded = 0;

void* reallocarray(void* block, size_t count, size_t size) {
  size_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) return realloc(block, bytes);
  errno = ENOMEM;
  return NULL;
}

void explicit_bzero(void* start, size_t bytes) {
  memset(start, 0, bytes);
}

void closefrom(int first) {
  for (int descriptor = first; descriptor < 4096; ++descriptor) {
    close(descriptor);
  }
}

int fcntl64(int descriptor, int command, long argument) {
  return (int)syscall(SYS_fcntl, descriptor, command, argument);
}

int thrd_create(thrd_t* thread, thrd_start_t routine, void* argument) {
  (void)thread, (void)routine, (void)argument;
  return thrd_error;
}

int thrd_join(thrd_t thread, int* result) {
  (void)thread, (void)result;
  return thrd_error;
}

int pthread_setattr_default_np(const pthread_attr_t* attributes) {
  (void)attributes;
  return ENOSYS;
}
