// Runs its arguments as steps: "load PATH", "leak BYTES", "delete PATH", "unload" and "pause".
#include <dlfcn.h>
#include <sys/mman.h>

#include "steps.h"

static void* plugin;

void call_plugin(size_t bytes) {
  void* (*leak)(size_t) = NULL;
  *(void**)&leak = dlsym(plugin, "exported_leak");
  EXPECT(leak != NULL && leak(bytes) != NULL);
}

// The stack is realigned at run time, which on x86-64 takes a DWARF expression to describe.
#if __has_attribute(force_align_arg_pointer)
__attribute__((force_align_arg_pointer))
#endif
void with_realigned_stack(size_t bytes) {
  _Alignas(64) volatile char aligned[64] = {0};
  volatile char variable[bytes % 7 + 1];
  variable[0] = aligned[0];
  call_plugin(bytes + variable[0]);
}

void reserve_and_commit(void) {
  char* start = mmap(NULL, 40 << 12, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(mprotect(start + (3 << 12), 5 << 12, PROT_READ) == 0);
}

int main(int count, char** words) {
  reserve_and_commit();
  for (int index = 1; index < count; ++index) {
    const char* step = words[index];
    if (strcmp(step, "load") == 0) EXPECT((plugin = dlopen(words[++index], RTLD_NOW)) != NULL);
    if (strcmp(step, "leak") == 0) with_realigned_stack(strtoul(words[++index], NULL, 10));
    if (strcmp(step, "delete") == 0) EXPECT(unlink(words[++index]) == 0);
    if (strcmp(step, "unload") == 0) EXPECT(dlclose(plugin) == 0);
    if (strcmp(step, "pause") == 0) pause_at("pause");
  }
  return 0;
}
