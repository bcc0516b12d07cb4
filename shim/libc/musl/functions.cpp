// What code that was compiled for glibc needs, and musl lacks or does in another way. The library exports
// none of it. packaging/musl/imports.txt lists what is left to musl.
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include <cerrno>
#include <clocale>
#include <cstring>
#include <ctime>

#include "shim/os/system.hpp"

extern "C" {

const unsigned short** __ctype_b_loc();
const int** __ctype_tolower_loc();
const int** __ctype_toupper_loc();

// The C++ library then always counts references atomically.
char __libc_single_threaded = 0;

// GCC's runtime takes it for the sign of a program that can have threads.
int __pthread_key_create(pthread_key_t* key, void (*destructor)(void*)) {
  return pthread_key_create(key, destructor);
}

// On Arm it asks so for the atomic instructions.
unsigned long __getauxval(unsigned long type) {
  return getauxval(type);
}

// musl's takes no lock.
const char* strerrordesc_np(int error) noexcept {
  return std::strerror(error);
}

int getrlimit64(__rlimit_resource_t resource, rlimit64* limit) noexcept {
  return getrlimit(resource, reinterpret_cast<rlimit*>(limit));
}

// The C++ library reads the tables of characters from glibc's struct. That starts with a pointer for each
// category, as musl's does, and to musl null pointers mean "C". We use no other locale.
locale_t __newlocale(int, const char* name, locale_t) {
  static constinit __locale_struct plain{};
  if (std::strcmp(name, "C") != 0) return nullptr;
  plain.__ctype_b = *__ctype_b_loc();
  plain.__ctype_tolower = *__ctype_tolower_loc();
  plain.__ctype_toupper = *__ctype_toupper_loc();
  return &plain;
}

locale_t __duplocale(locale_t locale) {
  return locale;
}

void __freelocale(locale_t) {}

std::size_t __strftime_l(char* into, std::size_t bytes, const char* format, const tm* time, locale_t locale) {
  return strftime_l(into, bytes, format, time, locale);
}

// From 1.2.5 musl's refuses to start a thread. This one serves only a caller that waits, by CLONE_VFORK, and
// a function that does not return: the thread starts on the caller's stack, and leaves it at once.
int clone(int (*function)(void*), void* top, int flags, void* argument, ...) noexcept {
  using namespace memstat::os;
  const long id = (flags & CLONE_VFORK) == 0 ? -EINVAL : raw_syscall(SYS_clone, flags);
  if (id == 0) {
    call_on_stack(argument, reinterpret_cast<void (*)(void*)>(reinterpret_cast<void (*)()>(function)), top);
    __builtin_trap();
  }
  if (id < 0) errno = static_cast<int>(-id);
  return id < 0 ? -1 : static_cast<int>(id);
}

}  // extern "C"
