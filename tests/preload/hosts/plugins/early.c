// Preloaded after the shim, so that its constructor runs before the shim's.
#include <dlfcn.h>

#include "../steps.h"

static void fail_a_lookup(void) {
  EXPECT(dlsym(RTLD_DEFAULT, "no_such_function") == NULL);
  const char* error = dlerror();
  EXPECT(error != NULL && strstr(error, "no_such_function") != NULL);
}

__attribute__((constructor)) static void run_early(void) {
  // The process's first allocation is then one that dlsym makes.
  if (getenv("LOOK_UP_FIRST") != NULL) fail_a_lookup();
  char* block = calloc(1, 101);
  fail_a_lookup();
  free(realloc(block, 5003));
  EXPECT(malloc(1009) != NULL);
}
