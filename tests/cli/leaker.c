// Leaks 8 MB for each line on its standard input.
#include <stdlib.h>
#include <unistd.h>

static void* volatile kept;

int main(void) {
  char line = 0;
  while (write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &line, 1) == 1) {
    kept = malloc(8 << 20);
  }
  return 0;
}
