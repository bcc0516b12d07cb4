// Included before each C host that is compiled for musl, for what only glibc's headers have.
#pragma once

#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>
#include <unistd.h>

void closefrom(int first);
sighandler_t sysv_signal(int number, sighandler_t handler);

#define pvalloc(bytes) memalign(4096, (bytes) == SIZE_MAX ? SIZE_MAX : ((bytes) + 4095UL) & ~4095UL)
#define mallopt(option, value)
#define getcontext(context) (-1)
#define RTLD_DEEPBIND 0
// It has one version of each function.
#define first_pthread_kill pthread_kill
