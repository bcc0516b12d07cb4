// Hands out batches: one to keep for a busy thread, and one for a single call to the threads of a busy
// process, of which there can be too many to have one each. Any thread may call these, from a hook.
#pragma once

#include <atomic>
#include <span>

#include "shim/track/batch.hpp"

namespace memstat::track {

// The caller releases it. Null where too many threads have one, or memory has run out.
Batch* acquire_batch();

// One of this CPU's, which the caller drops. Null where all are held, or memory has run out.
Batch* borrow_batch();
// Empties those that are not borrowed just now.
void post_borrowable_batches();

// Every batch there has been.
std::span<const std::atomic<Batch*>> all_batches();

}  // namespace memstat::track
