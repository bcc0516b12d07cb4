// What the shim needs of the C library beyond POSIX.
#pragma once

#include <link.h>
#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <string_view>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

struct Libc {
  const char* name;
  // A function that only it exports.
  const char* own_function;
  // How close together its allocator can put two blocks.
  std::size_t smallest_chunk_bytes;
  // Whether its loader takes blocks, such as those of thread-local storage, past the hooks.
  bool has_unseen_blocks;
};

[[gnu::visibility("hidden")]] extern const Libc this_libc;

// False where the library cannot tell.
bool is_single_threaded();

// 17 for glibc 2.17.
int glibc_release();

// An address in the C library's code.
Address address_in_libc();
bool is_libc(std::string_view soname);

// The library's own, by names that neither we nor the host interpose.
int libc_mutex_unlock(pthread_mutex_t* mutex);
int libc_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action);

// The next definition, in the version that the oldest programs ask for. It takes the loader's lock.
void* oldest_definition(const char* name);

// What a hook should call for a definition that it hides: that itself, unless it would call another hook.
void* stand_in_for(std::string_view name, void* definition);

// These two take the loader's lock. A program that is not position-independent has a stub for each function
// whose address it takes.
bool is_stub(const char* name, const void* address);
// It rises with each library that is loaded.
std::uint64_t count_module_loads();

// The head of the loader's list.
const r_debug& loader_state();

// Before glibc 2.34, even a dlsym that succeeds allocates, and so could re-enter an allocator that is setting
// itself up. Those after it do without the loader. No library may be loaded or unloaded meanwhile.
bool does_dlsym_allocate();
void* export_of(const link_map& module, const char* name);
bool are_we_before_libc();
// The next definition after ours or, where we were loaded later, the first.
void* search_for_hidden_definition(const char* name);

}  // namespace memstat::os
