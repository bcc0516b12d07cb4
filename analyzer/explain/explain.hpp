// What grew and why. docs/explain.md has the rules.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "report/snapshot.hpp"

namespace memstat {

enum class FindingKind { growth, awaiting_gc, allocator_retention, past_peak, outside_process };

// "growth", "awaiting-gc", ...
std::string_view kind_name(FindingKind kind);

// The texts hold the host's names as they are, for each format to escape.
struct Finding {
  FindingKind kind = FindingKind::growth;
  // A category or, outside the process, a part of the cgroup's charge.
  std::string owner;
  Bytes bytes = 0;
  // Only for growth that goes on.
  std::optional<double> bytes_per_second;
  // One sentence that says what happened.
  std::string summary;
  // Sentences, among them those that name the site, the pool and the method below.
  std::vector<std::string> evidence;
  // Each of these four is empty where it is not known.
  std::string site;
  std::string thread_pool;
  // The innermost frame of java_stack that is not the JDK's own.
  std::string java_method;
  std::vector<std::string> java_stack;
  // What to try, as sentences.
  std::vector<std::string> advice;
};

// `dumps` are one or more of one process, oldest first. The findings come largest first.
std::vector<Finding> explain(std::span<const Snapshot> dumps);

}  // namespace memstat
