// What the shim needs of the C library beyond POSIX.
#pragma once

#include <pthread.h>

#include <csignal>
#include <string_view>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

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

// Before glibc 2.34, even a dlsym that succeeds allocates, and so could re-enter an allocator that is setting
// itself up. The two after it do without the loader. No library may be loaded or unloaded meanwhile.
bool does_dlsym_allocate();
bool are_we_before_libc();
// The next definition after ours or, where we were loaded later, the first.
void* search_for_hidden_definition(const char* name);

}  // namespace memstat::os
