// MEMSTAT_JAVA_STACKS: the Java code behind blocks and mappings. A block with a Java stack has an account of
// its own at the same site, so no total changes.
#pragma once

#include "report/snapshot.hpp"
#include "shim/classify/jvm.hpp"
#include "shim/track/counters.hpp"

namespace memstat::hotspot::java {

// 0: none.
using StackId = std::uint32_t;

// Set once, by start_naming_callers.
[[gnu::visibility("hidden")]] extern bool names_callers;

void start_naming_callers();

track::AccountId sample_block(track::AccountId account, std::size_t bytes, classify::jvm::StackWish wish);

// These two are for hooks, on the thread's own stack and under no lock.
// Gives `account` itself where no Java stack is recorded.
[[gnu::always_inline]] inline track::AccountId with_java_stack(track::AccountId account, std::size_t bytes) {
  const classify::jvm::StackWish wish{track::ledger.accounts[account].key.java_stack};
  return wish == classify::jvm::StackWish::never ? account : sample_block(account, bytes, wish);
}
StackId stack_of_mapping(os::Address return_address);

// It allocates, so it is not for hooks.
void add_callers(Snapshot& snapshot, const track::Readings& readings);

}  // namespace memstat::hotspot::java
