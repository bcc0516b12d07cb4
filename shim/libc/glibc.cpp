#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "shim/libc/allocator_books.hpp"
#include "shim/libc/libc.hpp"

extern "C" {
[[gnu::weak]] extern char __libc_single_threaded;
int __sigaction(int, const struct sigaction*, struct sigaction*);
int glibc_mutex_unlock(pthread_mutex_t* mutex);
}
__asm__(".symver glibc_mutex_unlock, __pthread_mutex_unlock@" MEMSTAT_FIRST_GLIBC);

namespace memstat::os {

constinit const Libc this_libc{
    .name = "glibc", .own_function = "gnu_get_libc_version", .smallest_chunk_bytes = kSmallestChunkBytes};

// For os/lock.cpp.
extern constinit const int kSetIdSignal = 33;

// old/functions.cpp has another.
[[gnu::weak]] bool is_single_threaded() {
  return &__libc_single_threaded != nullptr && __libc_single_threaded != 0;
}

Address address_in_libc() {
  return reinterpret_cast<Address>(gnu_get_libc_version());
}

bool is_libc(std::string_view soname) {
  return soname == "libc.so.6" || soname == "libpthread.so.0" || soname == "libdl.so.2";
}

int libc_mutex_unlock(pthread_mutex_t* mutex) {
  return glibc_mutex_unlock(mutex);
}

int libc_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) {
  return __sigaction(signal, action, old_action);
}

void* oldest_definition(const char* name) {
  // What we ask for had only one version then.
  if (does_dlsym_allocate()) return search_for_hidden_definition(name);
  return dlvsym(RTLD_NEXT, name, MEMSTAT_FIRST_GLIBC);
}

void* stand_in_for(std::string_view, void* definition) {
  return definition;
}

bool is_stub(const char*, const void* address) {
  Dl_info info{};
  void* symbol = nullptr;
  return dladdr1(address, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
         static_cast<const Elf64_Sym*>(symbol)->st_shndx == SHN_UNDEF;
}

std::uint64_t count_module_loads() {
  std::uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* count) {
        *static_cast<std::uint64_t*>(count) = module->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

const r_debug& loader_state() {
  return _r_debug;
}

bool does_dlsym_allocate() {
  return glibc_release() < 34;
}

int glibc_release() {
  int release = 0;
  // A sanitizer may have replaced strtol, and not be ready.
  for (const char* digit = gnu_get_libc_version() + 2; *digit >= '0' && *digit <= '9'; ++digit) {
    release = release * 10 + (*digit - '0');
  }
  return release;
}

}  // namespace memstat::os
