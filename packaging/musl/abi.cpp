// Prints, into its assembly, what a caller assumes of the C library. check-imports compiles it with glibc's
// headers and with musl's, and compares the two. It has no C++ library to include.
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <langinfo.h>
#include <libintl.h>
#include <limits.h>
#include <link.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

// A digit for how a value is passed: its size in a general register, or its kind of floating point.
template <typename T>
constexpr long kPassing = __is_class(T) || __is_union(T) ? 14 : sizeof(T);
template <>
constexpr long kPassing<void> = 15;
template <>
constexpr long kPassing<float> = 10;
template <>
constexpr long kPassing<double> = 11;
template <>
constexpr long kPassing<long double> = 12;

template <typename Result, typename... Arguments>
constexpr long shape(Result (*)(Arguments...)) {
  long digits = kPassing<Result>;
  ((digits = digits * 16 + kPassing<Arguments>), ...);
  return digits;
}

template <typename Result, typename... Arguments>
constexpr long shape(Result (*)(Arguments..., ...)) {
  return shape<Result, Arguments...>(static_cast<Result (*)(Arguments...)>(nullptr)) * 16 + 13;
}

template <typename Variable>
constexpr long shape(Variable* const*) {
  return sizeof(Variable*);
}

#define SAME(name, value) asm("# same " name " %c0" : : "i"(value))
// We may set aside more than musl uses.
#define ROOM(type) \
  asm("# room " #type " %c0\n# room alignment:" #type " %c1" : : "i"(sizeof(type)), "i"(alignof(type)))
#define SIZE(type) SAME(#type, sizeof(type))
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define FIELD(type, name) SAME(#type "." #name, offsetof(type, name) * 1000 + sizeof(decltype(type::name)))
#define IMPORT(name) SAME(#name, shape(&(name)))
// In halves, for the assembler's sake.
#define CONSTANT(name)                                 \
  if (__builtin_constant_p((long)(name))) {            \
    SAME(#name, static_cast<int>((long)(name)));       \
    SAME(#name, static_cast<int>((long)(name) >> 32)); \
  }

using Action = struct sigaction;

void describe() {
  // musl alone looks inside these.
  ROOM(mbstate_t);
  ROOM(pthread_attr_t);
  ROOM(pthread_key_t);
  ROOM(pthread_mutex_t);
  ROOM(pthread_once_t);

  // The others that an import or a hook is given a pointer to.
  SIZE(sigset_t);
  SIZE(pthread_t);
  SIZE(wchar_t);
  SIZE(Action);
  SAME("Action.sa_handler", offsetof(Action, sa_handler));
  FIELD(Action, sa_mask);
  FIELD(Action, sa_flags);
  FIELD(timespec, tv_sec);
  FIELD(timespec, tv_nsec);
  FIELD(rlimit, rlim_cur);
  FIELD(rlimit, rlim_max);
  SIZE(tm);
  FIELD(tm, tm_sec);
  FIELD(tm, tm_year);
  FIELD(tm, tm_isdst);
  FIELD(tm, tm_gmtoff);
  FIELD(tm, tm_zone);
  SIZE(Dl_info);
  FIELD(Dl_info, dli_fname);
  FIELD(dl_phdr_info, dlpi_name);
  FIELD(dl_phdr_info, dlpi_phdr);
  FIELD(dl_phdr_info, dlpi_phnum);
  FIELD(link_map, l_addr);
  FIELD(link_map, l_name);
  FIELD(link_map, l_ld);
  FIELD(link_map, l_next);
  FIELD(link_map, l_prev);
  FIELD(r_debug, r_map);
  FIELD(r_debug, r_ldbase);
  SAME("thrd_success", int{thrd_success});
  SAME("thrd_error", int{thrd_error});

#ifdef LISTS
#include LISTS
#endif
}
