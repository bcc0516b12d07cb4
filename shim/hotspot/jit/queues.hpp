// The queues of methods that wait for C1 and C2. Only add_queues calls malloc.
#pragma once

#include <optional>
#include <span>

#include "report/snapshot.hpp"
#include "shim/hotspot/jit/compiler.hpp"
#include "shim/hotspot/libjvm.hpp"

namespace memstat::hotspot::jit {

bool can_find_queues(const LibJvm& jvm);

// For every thread that is about to release the queues' lock, which serialises the calls. Before JDK 17 that
// lock is no pthread mutex, so nothing calls this, and the counts are estimated.
void count_queue_changes();
bool are_queue_counts_exact();
// The basis of the estimates.
void note_task_taken(Compiler compiler);

// The compiler whose queue one of these words points to.
std::optional<Compiler> find_queue_among(std::span<const os::Address> words);
void count_compiler_threads(Compiler compiler, int change);

// Starts a new period for the counts "since the previous dump". Its user serialises the calls.
void add_queues(Snapshot& snapshot);

}  // namespace memstat::hotspot::jit
