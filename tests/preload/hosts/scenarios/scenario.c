#include "scenario.h"

#include <dlfcn.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/mman.h>

const char* argument;

static pthread_t workers[32];
static int worker_count;
static atomic_bool stopping;

bool on_musl(void) {
  return getenv("TEST_MUSL") != NULL;
}

pthread_t start_thread(void* (*routine)(void*), void* value) {
  pthread_t thread = 0;
  EXPECT(pthread_create(&thread, NULL, routine, value) == 0);
  return thread;
}

static void* do_nothing(void* value) {
  return value;
}

void have_had_a_thread(void) {
  EXPECT(pthread_join(start_thread(do_nothing, NULL), NULL) == 0);
}

bool keeps_going(long round, long least) {
  if (round == 0) say("started");
  if (round == least) say("enough");
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  return round <= least || poll(&input, 1, 1) != 1;
}

static void* work(void* function) {
  for (unsigned round = 1; !stopping; ++round) {
    ((void (*)(void))function)();
    // There are more workers than cores, and the main thread must get on too.
    if (round % 16 == 0) usleep(1000);
  }
  return NULL;
}

void start_workers(int count, void (*function)(void)) {
  while (count-- > 0) {
    workers[worker_count++] = start_thread(work, function);
  }
}

void stop_workers(void) {
  stopping = true;
  while (worker_count > 0) {
    EXPECT(pthread_join(workers[--worker_count], NULL) == 0);
  }
}

void churn(void) {
  for (size_t bytes = 1; bytes < 64 * KB; bytes *= 3) {
    free(realloc(malloc(bytes), 2 * bytes));
  }
  void* pages = mmap(NULL, 8 * KB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(munmap(pages, 8 * KB) == 0);
}

void* open_plugin(const char* file_name, int flags) {
  void* plugin = dlopen(file_name, RTLD_NOW | flags);
  if (plugin == NULL) say(dlerror());
  EXPECT(plugin != NULL);
  return plugin;
}

void* function_in(void* plugin, const char* name) {
  void* function = dlsym(plugin, name);
  EXPECT(function != NULL);
  return function;
}

int main(int count, char** arguments) {
  EXPECT(count > 1);
  argument = arguments[2];
  ((void (*)(void))function_in(RTLD_DEFAULT, arguments[1]))();
  return 0;
}
