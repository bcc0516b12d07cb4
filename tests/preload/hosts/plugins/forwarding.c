// Another preloaded tool, which passes each malloc on.
#include <dlfcn.h>
#include <stddef.h>

void* malloc(size_t bytes) {
  static void* (*next)(size_t);
  if (next == NULL) next = dlsym(RTLD_NEXT, "malloc");
  return next(bytes);
}
