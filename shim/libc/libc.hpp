// What the shim needs of the C library beyond POSIX. A hook may call these.
#pragma once

#include <pthread.h>

#include <csignal>
#include <string_view>

#include "shim/arch/cpu.hpp"

namespace memstat::os {

// False where the library cannot tell.
bool is_single_threaded();

// An address in the C library's code.
Address address_in_libc();
bool is_libc(std::string_view soname);

// The library's own, by names that neither we nor the host interpose.
int libc_mutex_unlock(pthread_mutex_t* mutex);
int libc_sigaction(int signal, const struct sigaction* action, struct sigaction* old_action);
using SymbolFinder = void*(void* handle, const char* name);
SymbolFinder* libc_dlsym();

}  // namespace memstat::os
