#include <dlfcn.h>

#include "shim/libc/allocator_books.hpp"
#include "shim/libc/libc.hpp"
#include "shim/libc/thread_list.hpp"
#include "shim/os/system.hpp"

extern "C" r_debug* _dl_debug_addr;

namespace memstat::os {
namespace {

template <typename Function>
Function* in_libc(const char* name) {
  const link_map* module = loader_state().r_map;
  while (module->l_addr != loader_state().r_ldbase) {
    module = module->l_next;
  }
  return reinterpret_cast<Function*>(export_of(*module, name));
}

}  // namespace

constinit const Libc this_libc{
    .name = "musl", .own_function = "_dl_debug_addr", .smallest_chunk_bytes = 16, .has_unseen_blocks = true};

// For os/lock.cpp. It is SIGSYNCCALL.
extern constinit const int kSetIdSignal = 34;

// A control block starts with its own address and, on x86-64, that of its table of thread-local storage. The
// links of the ring of threads come next, so the third word is one of the two.
bool is_single_threaded() {
  const Address self = pthread_self();
  return __atomic_load_n(reinterpret_cast<const Address*>(self) + 2, __ATOMIC_ACQUIRE) == self;
}

Address address_in_libc() {
  return address_of(&loader_state());
}

// Only Alpine gives it a name.
bool is_libc(std::string_view soname) {
  return soname.starts_with("libc.musl-");
}

int libc_mutex_unlock(pthread_mutex_t* mutex) {
  return in_libc<int(pthread_mutex_t*)>("pthread_mutex_unlock")(mutex);
}

int libc_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action) {
  return in_libc<int(int, const struct sigaction*, struct sigaction*)>("sigaction")(signal, action,
                                                                                    old_action);
}

void* oldest_definition(const char* name) {
  return search_for_hidden_definition(name);
}

bool is_stub(const char* name, const void* address) {
  const link_map& program = *loader_state().r_map;
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname == program.l_name &&
         export_of(program, name) == nullptr;
}

// No library is ever unloaded, and dlpi_adds also counts a dlopen that loads nothing.
std::uint64_t count_module_loads() {
  std::uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* count) {
        ++*static_cast<std::uint64_t*>(count);
        return 0;
      },
      &loads);
  return loads;
}

const r_debug& loader_state() {
  return *_dl_debug_addr;
}

// For the message where it fails, as it does for some of the hooks.
bool does_dlsym_allocate() {
  return true;
}

// Only a library that is loaded late asks, and musl refuses to load this one so.
std::vector<ThreadStack> list_thread_stacks() {
  return {};
}

// musl unmaps a stack once its thread has been joined.
std::optional<Address> control_block_below(Address) {
  return std::nullopt;
}

}  // namespace memstat::os
