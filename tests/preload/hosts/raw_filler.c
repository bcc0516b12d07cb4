// A plug-in that fills 100 MB which no hook can see.
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((constructor)) static void fill(void) {
  const size_t bytes = 100 << 20;
  memset((void*)syscall(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1,
         bytes);
}
