// From a hook's caller to the account that pays. Any thread may call these, from a hook.
//
// A walk is a path through a trie whose edges are return addresses. Each step holds the unwind rule for the
// next one, or the account, so a site that was seen before costs one table probe a frame and takes no lock.
#pragma once

#include <atomic>
#include <cstdint>

#include "shim/classify/jvm.hpp"
#include "shim/track/key_table.hpp"
#include "shim/track/range_map.hpp"
#include "shim/track/thread_state.hpp"

namespace memstat::classify {

// Where a walk goes from a step.
enum class Move : std::uint8_t {
  by_rule,
  // To the outermost of the JVM's frames. Those in between are many, and say nothing of who asked.
  to_jvm_entry,
  // To the function that generated code has called.
  to_callee,
};

// With neither an account nor a path, the step has yet to be worked out.
struct Step {
  std::atomic<track::AccountId> account;
  // The path so far, in all but the low byte, which takes HotSpot's tag. The empty path has the pool there.
  std::atomic<std::uint32_t> path;
  // Packed, to keep a table entry at 32 bytes.
  std::atomic<std::uint32_t> rule_words[2];
  std::atomic<Move> move;
  // For the first step only.
  std::atomic<std::uint8_t> tag_register_number;
  std::atomic<bool> in_jvm;
};

[[gnu::visibility("hidden")]] extern track::KeyTable<Step, 4 * track::kMaxSites> steps;

// Null for a caller that has not been seen yet.
[[gnu::always_inline]] inline const Step* first_step(const os::Caller& caller) {
  return steps.find({caller.cursor.pc, track::this_thread.pool.load(std::memory_order_relaxed)});
}

// The account where the walk ends at this step, and 0 elsewhere. One that wants Java stacks is never at a
// first step, so the fast path need not ask.
[[gnu::always_inline]] inline track::AccountId direct_account(const Step* step) {
  return step == nullptr ? 0 : step->account.load(std::memory_order_acquire);
}

// Walks on from a first step that has no account. It changes nothing, and gives 0 where the path is new.
// `resized` is the account of the block that realloc replaces, if any.
track::AccountId known_account(const Step* step, const os::Caller& caller, track::AccountId resized = 0);

// The whole walk, which learns a path that is new.
track::AccountId account_by_walking(const os::Caller& caller, track::AccountId resized);

track::Owner owner_of_mapping(const os::Caller& caller, bool is_file);

// The number of frames that a site keeps.
void set_depth(int depth);
int site_depth();

// Call it after dlclose: another library may be loaded at the same addresses.
void forget_unloaded_modules();

}  // namespace memstat::classify
