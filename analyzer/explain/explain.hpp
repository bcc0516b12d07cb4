// What grew and why. Each rule is a file in rules/.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/explain/limit.hpp"
#include "report/snapshot.hpp"

namespace memstat {

enum class FindingKind { growth, awaiting_gc, allocator_retention, past_peak, outside_process, large };
constexpr auto names_of(FindingKind) {
  return std::array{"growth", "awaiting-gc", "allocator-retention", "past-peak", "outside-process", "large"};
}

// How much a finding says of the cause. Of two about the same bytes, the arbiter keeps the later in this
// list.
enum class Specificity { symptom, general, specific, proven };

// The texts hold the host's names as they are, for each format to escape.
struct Finding {
  FindingKind kind = FindingKind::growth;
  // A category or, outside the process, a part of the cgroup's charge.
  std::string owner;
  Bytes bytes = 0;
  // Only for growth that goes on.
  std::optional<double> bytes_per_second;
  // It has stopped growing, and is no alarm.
  bool levelled = false;
  // One sentence that says what happened.
  std::string summary;
  // Sentences, among them those that name the site, the pool and the methods below.
  std::vector<std::string> evidence;
  // Each of these is empty where it is not known.
  std::string site;
  std::string thread_pool;
  // The innermost frame of java_stack that is not the JDK's own.
  std::string java_method;
  // The innermost that is the user's own. Empty too where the stack is not to blame.
  std::string app_method;
  std::vector<std::string> java_stack;
  // From a dump's holders.
  std::optional<std::string> state;
  std::optional<std::string> held_by;
  // What to try, as sentences.
  std::vector<std::string> advice;

  // For the arbiter. `covers` has further owners whose growth is an effect of this one's.
  Specificity specificity = Specificity::general;
  std::vector<std::string> covers;
  // Its name in rules.def, which explain() fills in.
  std::string_view rule;
};

struct Explanation {
  // Empty without a cgroup limit.
  std::optional<LimitReport> limit;
  // Alarms first, and then what has levelled off.
  std::vector<Finding> findings;
  // What changed in total and where, as sentences.
  std::vector<std::string> overview;
  // What is no finding, and what this input cannot show.
  std::vector<std::string> notes;
};

struct ExplainSettings {
  // The user's own packages or classes. Without any, they are inferred.
  std::vector<std::string> app_packages;
};

// `dumps` are one or more of one process, oldest first.
Explanation explain(std::span<const Snapshot> dumps, const ExplainSettings& settings = {});

}  // namespace memstat
