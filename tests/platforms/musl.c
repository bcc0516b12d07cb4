// What the native hosts and their C++ runtime call and musl lacks. tests/platforms/musl.sh links them with
// it.
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

char __libc_single_threaded = 0;

void closefrom(int first) {
  for (int descriptor = first; descriptor < 4096; ++descriptor) {
    close(descriptor);
  }
}

// The C++ runtime has calls of these, which no host reaches.
uint32_t arc4random(void) {
  abort();
}

int __cxa_thread_atexit_impl(void) {
  abort();
}

unsigned long __getauxval(unsigned long type) {
  return getauxval(type);
}

// musl's own, past the shim.
static void* in_libc(const char* name) {
  return dlsym(dlopen("libc.so", RTLD_NOW), name);
}

void __libc_free(void* block) {
  ((void (*)(void*))in_libc("free"))(block);
}

sighandler_t sysv_signal(int number, sighandler_t handler) {
  return ((sighandler_t(*)(int, sighandler_t))in_libc("signal"))(number, handler);
}

static int find_frames(struct dl_phdr_info* module, size_t size, void* argument) {
  (void)size;
  struct dl_find_object* result = argument;
  int holds = 0;
  for (const Elf64_Phdr* segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum;
       ++segment) {
    const uintptr_t start = module->dlpi_addr + segment->p_vaddr;
    holds |= segment->p_type == PT_LOAD && (uintptr_t)result->dlfo_map_start - start < segment->p_memsz;
    if (segment->p_type == PT_GNU_EH_FRAME) result->dlfo_eh_frame = (void*)start;
  }
  return holds;
}

// Only as much as GCC's unwinder needs.
int _dl_find_object(void* address, struct dl_find_object* result) {
  *result = (struct dl_find_object){.dlfo_map_start = address};
  return dl_iterate_phdr(find_frames, result) ? 0 : -1;
}
