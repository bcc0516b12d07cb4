// The Java callers of two dumps, matched by method so that two builds compare.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/compare/sites.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// The stacks that pass through one method of the user's, and leave it by one call.
struct CallerChange {
  std::string category;
  // The frame that was chosen.
  std::string method;
  // The one of the stacks that grew most, innermost first.
  std::vector<std::string> frames;
  SiteUsage before;
  SiteUsage after;

  Bytes growth_bytes() const { return after.committed_bytes - before.committed_bytes; }
  // "Orders.export(Orders.java:41), by java.util.zip.Deflater.<init>"
  std::string description() const;
};

// Gives the frame of a stack that stands for it: the user's own, where there is one.
using FrameChoice = std::function<std::string(const std::vector<std::string>& frames)>;

// Those that `after` has.
std::vector<CallerChange> match_callers(const Snapshot& before, const Snapshot& after,
                                        const FrameChoice& choose);

}  // namespace memstat
