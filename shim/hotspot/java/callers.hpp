// MEMSTAT_JAVA_STACKS: the Java code behind blocks and mappings. A block with a Java stack has an account of
// its own at the same site, so no total changes.
#pragma once

#include "report/snapshot.hpp"
#include "shim/hotspot/java/stacks.hpp"
#include "shim/track/counters.hpp"

namespace memstat::hotspot::java {

// Set once, by start_naming_callers.
[[gnu::visibility("hidden")]] extern bool names_callers;

void start_naming_callers();

// These two are for hooks, outside any OwnScope, and only if names_callers is set.
// Gives `account` itself where no Java stack is recorded.
track::AccountId with_java_stack(track::AccountId account, std::size_t bytes);
StackId stack_of_mapping(os::Address return_address);

// It allocates, so it is not for hooks.
void add_callers(Snapshot& snapshot, const track::Readings& readings);

}  // namespace memstat::hotspot::java
