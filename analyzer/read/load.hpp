// Reads any input that a command takes: a JSON dump, memstat's text or NMT's.
#pragma once

#include <string>

#include "analyzer/read/report.hpp"

namespace memstat {

// What to do with a report that is cut off, or a dump that is marked incomplete.
enum class IfIncomplete { warn, refuse };

// `argument` is a path, or "-" for standard input. "PATH#2" and "PATH#last" choose among several reports in a
// file. A dump's .txt is completed from the .json beside it. Warnings go to stderr. Throws InputError.
Report load_report(const std::string& argument, IfIncomplete policy = IfIncomplete::warn);

inline Snapshot load_snapshot(const std::string& argument, IfIncomplete policy = IfIncomplete::warn) {
  return load_report(argument, policy).snapshot;
}

}  // namespace memstat
