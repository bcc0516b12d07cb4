// A dump's committed bytes as call stacks, for flame graphs and profiles.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

struct Stack {
  // Outermost first, starting with the category. Each is printable.
  std::vector<std::string> frames;
  Bytes bytes = 0;
  // Blocks from malloc. Mappings are not counted.
  Count count = 0;
};

// Whether native call sites stand alone, or go on from the Java callers that certainly reach them.
enum class Callers { java_where_known, native };

// No two are alike, and they add up to the dumps' committed totals: what has no call site gets a frame in
// brackets.
std::vector<Stack> live_stacks(std::span<const Snapshot> dumps, Callers callers = Callers::java_where_known);

}  // namespace memstat
