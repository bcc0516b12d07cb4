// Finds the Java objects that have a block's address, and the way to each from a root.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shim/hotspot/heap/address_finder.hpp"
#include "shim/hotspot/heap/safepoint.hpp"

namespace memstat::hotspot::heap {

struct Findings {
  // By the numbers that the targets were given.
  std::vector<Holder> holders;
  std::vector<BufferPool> pools;
  Count objects = 0;
  // Why some objects may have been missed, but for the deadline. Empty where none was.
  std::string problem;
};

// "pool-1-thread-12" gives "thread pool-*-thread-*".
std::string name_of_threads(std::string_view name);

// Only as a Safepoint's job.
Findings walk(const Objects& objects, const Roots& roots, Targets& targets, os::Deadline& deadline);

}  // namespace memstat::hotspot::heap
