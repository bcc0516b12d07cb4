// Hosts that load libraries.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

void __libc_free(void* block);

static void call_in(void* plugin, const char* name) {
  ((void (*)(void))function_in(plugin, name))();
}

static _Atomic(void (*)(void)) newest_touch;

static void touch_newest_tls(void) {
  void (*touch)(void) = newest_touch;
  if (touch != NULL) touch();
  churn();
}

// The working folder holds the copies 0.so to 99.so.
void load_100_libraries_with_tls(void) {
  start_workers(4, touch_newest_tls);
  for (long round = 0; keeps_going(round, 100); ++round) {
    char path[32];
    snprintf(path, sizeof path, "./%ld.so", round % 100);
    newest_touch = function_in(open_plugin(path, 0), "touch_tls");
    touch_newest_tls();
    usleep(500);
  }
  stop_workers();
}

void load_the_shim_late(void) {
  void* before = malloc(100);
  have_had_a_thread();
  void* shim = open_plugin(argument, 0);
  free(before);
  churn();
  EXPECT(dlclose(shim) == 0);
  pause_at("loaded");
}

void trade_blocks_with_a_deep_bound_plugin(void) {
  void* plugin = open_plugin("libplain.so", RTLD_DEEPBIND);
  void* (*allocate_there)(size_t) = function_in(plugin, "allocate");
  void (*free_there)(void*) = function_in(plugin, "release");
  for (int round = 0; round < 1000; ++round) {
    char* text = NULL;
    EXPECT(asprintf(&text, "%d", round) > 0);
    free_there(text);
    free(realloc(allocate_there(101), 5003));
  }
  pause_at("traded");
}

void free_behind_the_shims_back(void) {
  for (int round = 0; round < 1000; ++round) {
    __libc_free(malloc(211));
    __libc_free(malloc(2111));
  }
  pause_at("freed");
}

void open_a_sibling_by_runpath(void) {
  EXPECT(dlopen("libsibling.so", RTLD_NOW) == NULL);
  call_in(open_plugin("./libplain.so", 0), "open_sibling");
}

static pthread_mutex_t host_mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t new_sites;

static void* allocate_nothing_lasting(size_t bytes) {
  free(malloc(bytes));
  return NULL;
}

static void allocate_under_the_mutex(void) {
  pthread_mutex_lock(&host_mutex);
  // One of these return addresses is new to the shim.
  call_from_many_sites(allocate_nothing_lasting, 7, ++new_sites % 200);
  churn();
  pthread_mutex_unlock(&host_mutex);
}

static int allocate_in_callback(struct dl_phdr_info* info, size_t size, void* unused) {
  (void)info, (void)size, (void)unused;
  allocate_under_the_mutex();
  return 1;
}

static void walk_libraries(void) {
  dl_iterate_phdr(allocate_in_callback, NULL);
}

void allocate_under_the_loaders_lock(void) {
  void* runtime = open_plugin("libthrowing.so", 0);
  start_workers(1, function_in(runtime, "throw_and_catch"));
  start_workers(2, walk_libraries);
  start_workers(2, allocate_under_the_mutex);
  for (long round = 0; keeps_going(round, 200); ++round) {
    void* plugin = open_plugin("libplain.so", 0);
    free(((void* (*)(size_t))function_in(plugin, "allocate"))(13));
    EXPECT(dlclose(plugin) == 0);
  }
  stop_workers();
}

void unwind_through_cpp(void) {
  EXPECT(dlopen("libstdc++.so.6", RTLD_NOW | RTLD_NOLOAD) == NULL);
  EXPECT(dlsym(RTLD_DEFAULT, "_Unwind_RaiseException") == NULL);
  void* plugin = open_plugin("libthrowing.so", 0);
  call_in(plugin, "throw_and_catch");
  call_in(plugin, "catch_bad_alloc");
  bool destroyed = false;
  pthread_join(start_thread(function_in(plugin, "exit_thread"), &destroyed), NULL);
  // musl's pthread_exit does not unwind.
  EXPECT(destroyed == !on_musl());
}

void allocate_from_generated_code(void) {
  void* page = mmap(NULL, 4 * KB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(page, kWildCaller, sizeof kWildCaller);
  __builtin___clear_cache(page, (char*)page + sizeof kWildCaller);
  EXPECT(mprotect(page, 4 * KB, PROT_READ | PROT_EXEC) == 0);
  EXPECT(((void* (*)(size_t, void*))page)(1031, malloc) != NULL);
  EXPECT(((void* (*)(const char*, void*))page)("sixteen letters!", strdup) != NULL);
  pause_at("allocated");
}

// The kernel then ends the process at any system call but write, exit and a reading of the clock.
static void forbid_system_calls(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 3, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof rules / sizeof rules[0], rules};
  EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

void allocate_without_system_calls(void) {
  // The first half meets the sites, and is long enough for the thread to get its batch of counters.
  for (int round = 0; round < 1000000; ++round) {
    if (round == 500000) forbid_system_calls();
    free(realloc(strdup("through a wrapper"), 2000));
  }
  say("none");
  syscall(SYS_exit_group, 0);
}

// Its files get the lowest descriptors, which libunwind must not take for the pipe that it probes memory
// with.
void unwind_with_libunwind(void) {
  const int input = open("/proc/self/exe", O_RDONLY);
  const int output = open("data", O_RDWR | O_CREAT, 0600);
  void* library = dlopen(kLibunwind.file, RTLD_NOW);
  EXPECT(library != NULL);
  int (*start)(void*, ucontext_t*) = function_in(library, kLibunwind.init_local);
  int (*step)(void*) = function_in(library, kLibunwind.step);
  static long cursor[1024];
  ucontext_t context;
  EXPECT(getcontext(&context) == 0 && start(cursor, &context) == 0);
  int frames = 0;
  while (step(cursor) > 0) {
    ++frames;
  }
  EXPECT(frames >= 2);
  EXPECT(lseek(input, 0, SEEK_CUR) == 0 && lseek(output, 0, SEEK_END) == 0);
}
