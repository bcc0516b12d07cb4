#include "analyzer/compare/callers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace memstat {
namespace {

std::string_view method_of(std::string_view frame) {
  return frame.substr(0, frame.find('('));
}

// What `frame` called. Empty where it is the innermost.
std::string_view callee_of(const std::string& frame, const std::vector<std::string>& frames) {
  const auto found = std::ranges::find(frames, frame);
  return found == frames.begin() ? "" : method_of(*std::prev(found));
}

}  // namespace

std::string CallerChange::description() const {
  const std::string_view callee = callee_of(method, frames);
  return callee.empty() ? method : fmt::format("{}, by {}", method, callee);
}

std::vector<CallerChange> match_callers(const Snapshot& before, const Snapshot& after,
                                        const FrameChoice& choose) {
  struct Entry {
    CallerChange change;
    Bytes largest_growth_bytes = 0;
  };
  // Line numbers move from one build to the next.
  std::map<std::tuple<std::string, std::string, std::string>, Entry> entries;
  std::map<std::pair<std::string, std::vector<std::string>>, Bytes> earlier_bytes;
  for (const bool is_after : {false, true}) {
    for (const JavaCaller& caller : (is_after ? after : before).java_callers) {
      if (caller.frames.empty()) continue;
      const std::string method = choose(caller.frames);
      auto& [change, largest_growth_bytes] = entries[{caller.category, std::string(method_of(method)),
                                                      std::string(callee_of(method, caller.frames))}];
      (is_after ? change.after : change.before) += {caller.bytes, caller.bytes, caller.count};
      Bytes& stack_bytes = earlier_bytes[{caller.category, caller.frames}];
      if (!is_after) {
        stack_bytes += caller.bytes;
      } else if (change.frames.empty() || caller.bytes - stack_bytes > largest_growth_bytes) {
        largest_growth_bytes = caller.bytes - stack_bytes;
        change = {caller.category, method, caller.frames, change.before, change.after};
      }
    }
  }
  std::vector<CallerChange> changes;
  for (auto& [key, entry] : entries) {
    if (!entry.change.frames.empty()) changes.push_back(std::move(entry.change));
  }
  return changes;
}

}  // namespace memstat
