// Two reports side by side, reduced to what both can see.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/compare/sites.hpp"
#include "analyzer/read/report.hpp"

namespace memstat {

// A category that one report lacks is at zero there.
struct CategoryChange {
  std::string name;
  Category before;
  Category after;

  Bytes growth_bytes() const { return after.committed_bytes - before.committed_bytes; }
};

// A method's largest compilation by one compiler.
struct CompilationChange {
  std::string method;
  std::string compiler;
  // Empty where it was not among the largest.
  std::optional<Bytes> before_bytes;
  Bytes after_bytes = 0;

  Bytes growth_bytes() const { return after_bytes - before_bytes.value_or(0); }
};

struct Comparison {
  std::string before_name;
  std::string after_name;
  // Without their sites and regions.
  Snapshot before;
  Snapshot after;
  // The coarser of the two.
  Bytes unit_bytes = 1;
  Bytes retyping_error_bytes = 0;
  // Whether both texts listed call sites.
  Level level = Level::summary;

  // In print order.
  std::vector<CategoryChange> categories;
  // Largest growth first. Empty unless both reports have sites.
  std::vector<SiteChange> sites;
  // Those that grew, largest growth first.
  std::vector<CompilationChange> compilations;

  // The categories that cannot be compared, each with the reason.
  std::map<std::string, std::string> left_out;
  // What was left out or combined, as sentences.
  std::vector<std::string> notes;
};

// Takes the reports one at a time, so that their call sites need not be in memory together.
class Comparer {
 public:
  explicit Comparer(Report before);
  Comparison with(Report after) &&;

 private:
  Comparison comparison_;
};

// The two moments of one of the JVM's own diffs.
Comparison compare_with_baseline(Report diff);

bool has_compiler_statistics(const Snapshot& snapshot);

}  // namespace memstat
