#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "shim/libc/libc.hpp"

extern "C" {
[[gnu::weak]] extern char __libc_single_threaded;
int __sigaction(int, const struct sigaction*, struct sigaction*);
int glibc_mutex_unlock(pthread_mutex_t* mutex);
}
__asm__(".symver glibc_mutex_unlock, __pthread_mutex_unlock@" MEMSTAT_FIRST_GLIBC);

namespace memstat::os {

bool is_single_threaded() {
  return &__libc_single_threaded != nullptr && __libc_single_threaded != 0;
}

Address address_in_libc() {
  return reinterpret_cast<Address>(gnu_get_libc_version());
}

bool is_libc(std::string_view soname) {
  return soname == "libc.so.6";
}

int libc_mutex_unlock(pthread_mutex_t* mutex) {
  return glibc_mutex_unlock(mutex);
}

int libc_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) {
  return __sigaction(signal, action, old_action);
}

void* oldest_definition(const char* name) {
  return dlvsym(RTLD_NEXT, name, MEMSTAT_FIRST_GLIBC);
}

}  // namespace memstat::os
