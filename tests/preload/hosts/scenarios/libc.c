// Hosts that meet what C libraries do each in their own way.
#include <limits.h>
#include <link.h>
#include <sys/mman.h>

#include "scenario.h"

// The C library signals every thread, and waits for each.
void change_user_with_threads(void) {
  have_had_a_thread();
  start_workers(2, churn);
  for (long round = 0; keeps_going(round, 100); ++round) {
    EXPECT(setuid(getuid()) == 0);
  }
  stop_workers();
}

void allocate_cleared_blocks(void) {
  for (size_t bytes = 1; bytes < 4 * MB; bytes = bytes * 3 / 2 + 1) {
    free(memset(malloc(bytes), 1, bytes));
    char* block = calloc(1, bytes);
    EXPECT(block[0] == 0 && memcmp(block, block + 1, bytes - 1) == 0);
    free(block);
  }
  pause_at("before");
  EXPECT(calloc(64, MB) != NULL);
  pause_at("after");
}

static void* allocate_and_start_a_thread(void* unused) {
  churn();
  call_from_many_sites(malloc, 7, 10);
  have_had_a_thread();
  return unused;
}

// In musl that is 2 KB.
void use_the_least_stack_allowed(void) {
  pthread_t thread = 0;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  EXPECT(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
  EXPECT(pthread_create(&thread, &attributes, allocate_and_start_a_thread, NULL) == 0);
  EXPECT(pthread_join(thread, NULL) == 0);
  pause_at("joined");
}

// Of 340,000 blocks of each size, one in 17 stays, which is no group's number of slots.
void thin_out_small_blocks(void) {
  static void* blocks[340000];
  const size_t bytes = strtoul(argument, NULL, 10);
  for (int index = 0; index < 340000; ++index) {
    blocks[index] = memset(malloc(bytes), 1, bytes);
  }
  for (int index = 0; index < 340000; ++index) {
    if (index % 17 != 0) free(blocks[index]);
  }
  pause_at("thinned");
}

static __thread void* kept_by_thread;

static void* lose_a_block(void* unused) {
  // The only pointer to it is left in a free block, between two that stay.
  static void** blocks[3];
  for (int index = 0; index < 3; ++index) {
    blocks[index] = malloc(200);
  }
  blocks[1][10] = malloc(300007);
  free(blocks[1]);
  return unused;
}

void keep_one_block_and_lose_one(void) {
  kept_by_thread = malloc(500009);
  pthread_join(start_thread(lose_a_block, NULL), NULL);
  pause_at("lost");
}

static int keep_a_block_past_the_data(struct dl_phdr_info* module, size_t size, void* unused) {
  (void)size, (void)unused;
  if (module->dlpi_name[0] != 0 && strstr(module->dlpi_name, "libmemstat") == NULL) return 0;
  char* end = NULL;
  for (const ElfW(Phdr)* each = module->dlpi_phdr; each < module->dlpi_phdr + module->dlpi_phnum; ++each) {
    if (each->p_type == PT_LOAD && (each->p_flags & PF_W))
      end = (char*)(module->dlpi_addr + each->p_vaddr + each->p_memsz);
  }
  const size_t spare_bytes = -(size_t)end % getpagesize();
  // Small, since stale words often point to where a mapping of its own would go.
  if (spare_bytes >= sizeof(void*)) ((void**)(end + spare_bytes))[-1] = malloc(40009);
  return 0;
}

static void* visit_modules(void* unused) {
  dl_iterate_phdr(keep_a_block_past_the_data, NULL);
  return unused;
}

// musl's allocator uses the rest of each library's last page, and can put a thread's storage there.
void keep_blocks_in_spare_ends(void) {
  pthread_join(start_thread(visit_modules, NULL), NULL);
  pause_at("kept");
}

void protect_from_inside_a_page(void) {
  char* pages = mmap(NULL, MB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(mprotect(pages + 100, 256 * KB - 200, PROT_READ) == 0);
  pause_at("protected");
}
