// Watching the JIT compilers: what the hooks report, and what a dump asks. HotSpot guards its chunk pools and
// its compile queues with a mutex each, and whatever changed in them is the work of the thread that unlocks.
#pragma once

#include <pthread.h>

#include <optional>
#include <string_view>

#include "report/snapshot.hpp"
#include "shim/arch/cpu.hpp"

namespace memstat::hotspot::jit {

// Without this call, nothing is watched. The pattern's text must stay.
void enable(std::string_view method_pattern);

// For the hooks. The watch begins when the JVM starts its first thread.
void before_thread_creation(os::Address start_routine);
void on_thread_exit();

// Releases the mutex of the pools or of the queues by calling `unlock`, and gives its result.
int unlock_watched(pthread_mutex_t* mutex, int (*unlock)(pthread_mutex_t*));

// The most that the compilers' arenas have held, given what they hold now. Empty where that is not measured.
std::optional<Bytes> arena_peak_bytes(Bytes present_bytes);

// Compilations and queues, or notes on why they are missing. It allocates, and its user serialises the calls.
void add_figures(Snapshot& snapshot);

}  // namespace memstat::hotspot::jit
