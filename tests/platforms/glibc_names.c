// What a JDK and a zlib that were built for glibc call, and musl lacks. tests/platforms/musl.sh loads it into
// them.
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// libgcc_s has these only in a version that musl's loader passes over.
unsigned __cpu_model[4];
void __cpu_indicator_init(void) {}

int __getpagesize(void) {
  return (int)sysconf(_SC_PAGESIZE);
}

int __isnan(double value) {
  return __builtin_isnan(value);
}

int __isnanf(float value) {
  return __builtin_isnan(value);
}

void* __rawmemchr(const void* start, int byte) {
  return memchr(start, byte, (size_t)-1 / 2);
}

cpu_set_t* __sched_cpualloc(size_t count) {
  return malloc(CPU_ALLOC_SIZE(count));
}

void __sched_cpufree(cpu_set_t* set) {
  free(set);
}

char* __strdup(const char* text) {
  return strdup(text);
}

char* __strtok_r(char* text, const char* separators, char** rest) {
  return strtok_r(text, separators, rest);
}

// As in HotSpot's own build for musl.
void* dlvsym(void* handle, const char* name, const char* version) {
  (void)version;
  return dlsym(handle, name);
}

int posix_fallocate64(int descriptor, off_t start, off_t bytes) {
  return posix_fallocate(descriptor, start, bytes);
}

int malloc_trim(size_t spared_bytes) {
  (void)spared_bytes;
  return 0;
}

const char* gnu_get_libc_version(void) {
  return "0";
}

int __vsnprintf_chk(char* into, size_t bytes, int level, size_t room, const char* format, va_list arguments) {
  (void)level, (void)room;
  return vsnprintf(into, bytes, format, arguments);
}

int __snprintf_chk(char* into, size_t bytes, int level, size_t room, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int length = __vsnprintf_chk(into, bytes, level, room, format, arguments);
  va_end(arguments);
  return length;
}
