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

// With neither an account nor a path, the step has yet to be worked out.
struct Step {
  std::atomic<track::AccountId> account;
  // The path so far, in all but the low byte, which takes HotSpot's tag. The empty path has the pool there.
  std::atomic<std::uint32_t> path;
  // Packed, to keep a table entry at 32 bytes.
  std::atomic<std::uint32_t> rule_words[2];
  // For the first step only.
  std::atomic<std::uint8_t> tag_register_number;
  std::atomic<bool> in_jvm;
};

[[gnu::visibility("hidden")]] extern track::KeyTable<Step, 4 * track::kMaxSites> steps;

// The account where the return address alone decides it, and 0 elsewhere.
[[gnu::always_inline]] inline track::AccountId direct_account(os::Address return_address) {
  const Step* step = steps.find({return_address, track::this_thread.pool.load(std::memory_order_relaxed)});
  return step == nullptr ? 0 : step->account.load(std::memory_order_acquire);
}

// `resized` is the account of the block that realloc replaces, if any.
track::AccountId account_by_walking(const os::Caller& caller, track::AccountId resized = 0);

track::Owner owner_of_mapping(const os::Caller& caller, bool is_file);

// The number of frames that a site keeps.
void set_depth(int depth);
int site_depth();

// Makes direct_account give 0 from now on, so that every block passes through account_by_walking.
void always_walk();

// Call it after dlclose: another library may be loaded at the same addresses.
void forget_unloaded_modules();

}  // namespace memstat::classify
