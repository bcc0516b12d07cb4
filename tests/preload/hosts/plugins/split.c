// Built without a build id, and with its symbols in a file of their own.
#include <stdlib.h>

static void* hidden_second(void) {
  return malloc(2003);
}

void* allocate_first(void) {
  return malloc(1009);
}

void* allocate_second(void) {
  return hidden_second();
}
