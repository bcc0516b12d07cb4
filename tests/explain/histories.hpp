// Dumps with histories that a test cannot wait for, and short forms of what explain says of them.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <vector>

#include "analyzer/explain/explain.hpp"
#include "analyzer/explain/output.hpp"
#include "report/units.hpp"

namespace memstat::test {

inline constexpr Nanoseconds kMinuteNs = 60'000'000'000;

// A dump of a process with an RSS of 500MB, whose timeline has a point for each minute and 10 GCs in each.
inline Snapshot dump_after(int minutes, const std::string& name,
                           const std::function<Bytes(int minute)>& megabytes) {
  Snapshot dump{.process = ProcessInfo{.jvm = "HotSpot", .time_ns = minutes * kMinuteNs}};
  dump.resident.rss_bytes = 500 * kMB;
  for (int minute = 1; minute <= minutes; ++minute) {
    dump.timeline.push_back({.time_ns = minute * kMinuteNs,
                             .gc_count = 10 * minute,
                             .categories = {{name, megabytes(minute) * kMB}}});
  }
  dump.categories = {{.name = name, .committed_bytes = megabytes(minutes) * kMB}};
  return dump;
}

// The same, with a second for each minute.
inline Snapshot in_seconds(Snapshot dump) {
  for (TimelinePoint& point : dump.timeline) {
    point.time_ns /= 60;
  }
  dump.process = ProcessInfo{.jvm = "HotSpot", .time_ns = dump.timeline.back().time_ns};
  return dump;
}

// As "growth Zlib 100, past-peak Other 50 levelled", in MB.
inline std::string verdict(const std::vector<Snapshot>& dumps, bool with_levelled = true) {
  std::vector<std::string> parts;
  for (const Finding& finding : explain(dumps).findings) {
    if (finding.levelled && !with_levelled) continue;
    parts.push_back(fmt::format("{} {} {}{}", name_of(finding.kind), finding.owner, finding.bytes / kMB,
                                finding.levelled ? " levelled" : ""));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

inline std::string alarms(const std::vector<Snapshot>& dumps) {
  return verdict(dumps, false);
}

// As one line, so that where the text wraps does not matter.
inline std::string text_of(std::span<const Snapshot> dumps, const Explanation& explanation) {
  std::string text;
  write_explanation_text(dumps, explanation, Frames::around_own, [&](std::string_view piece) {
    for (const char letter : piece) {
      const bool is_space = letter == ' ' || letter == '\n';
      if (!is_space || !text.ends_with(' ')) text += is_space ? ' ' : letter;
    }
  });
  return text;
}

inline std::string text_of(const std::vector<Snapshot>& dumps) {
  return text_of(dumps, explain(dumps));
}

}  // namespace memstat::test
