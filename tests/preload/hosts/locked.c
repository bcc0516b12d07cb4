// Locks its memory under a limit that it only just fits.
#include <sys/mman.h>
#include <sys/resource.h>

#include "steps.h"

#define MB ((size_t)1 << 20)

int main(void) {
  EXPECT(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){5 * MB, 5 * MB}) == 0 &&
         (getuid() != 0 || setuid(65534) == 0));
  free(malloc(100));
  EXPECT(mlockall(MCL_CURRENT) == 0 && status_kb("VmLck:") > 1024 && munlockall() == 0);
  EXPECT(mmap(NULL, 8 * MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  EXPECT(mlockall(MCL_CURRENT) == -1 && errno == ENOMEM && status_kb("VmLck:") == 0);
  return 0;
}
