// Exports the two hooks on pthread_kill, each under its version of glibc.
#include <pthread.h>

#include "shim/arch/cpu.hpp"

extern "C" {

int memstat_pthread_kill(pthread_t thread, int number);
int memstat_old_pthread_kill(pthread_t thread, int number);

int memstat_kill_since_2_34(pthread_t thread, int number) {
  return memstat_pthread_kill(thread, number);
}

int memstat_kill_before_2_34(pthread_t thread, int number) {
  return memstat_old_pthread_kill(thread, number);
}

}  // extern "C"

__asm__(".symver memstat_kill_since_2_34, pthread_kill@@GLIBC_2.34");
__asm__(".symver memstat_kill_before_2_34, pthread_kill@" MEMSTAT_FIRST_GLIBC);
