// Built with much thread-local storage, and under each sanitizer.
#include <pthread.h>

#include "steps.h"

_Thread_local char storage[STORAGE_BYTES];

static void* work(void* value) {
  free(malloc(100));
  return value;
}

int main(void) {
  pthread_t thread = 0;
  EXPECT(pthread_create(&thread, NULL, work, storage) == 0 && pthread_join(thread, NULL) == 0);
  pause_at("ready");
  return 0;
}
