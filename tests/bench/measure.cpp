// Runs a command with its output discarded. Prints its wall time and CPU time in ms, and its peak RSS in KB.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

int main(int, char** words) {
  const auto start = std::chrono::steady_clock::now();
  if (fork() == 0) {
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
    execvp(words[1], words + 1);
    _exit(127);
  }
  int status = 0;
  rusage usage{};
  if (wait4(-1, &status, 0, &usage) < 0 || status != 0) return 1;
  const std::chrono::duration<double, std::milli> wall = std::chrono::steady_clock::now() - start;
  const auto in_ms = [](timeval time) {
    return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec) / 1e3;
  };
  std::printf("result %.2f %.2f %ld\n", wall.count(), in_ms(usage.ru_utime) + in_ms(usage.ru_stime),
              usage.ru_maxrss);
}
