// The sentences and tables that the formats share. They hold names as they are, for each format to escape.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analyzer/compare/output/writers.hpp"

namespace memstat {

// Amounts, and then a name in the last column.
struct Table {
  struct Row {
    std::vector<std::string> cells;
    Bytes growth_bytes = 0;
  };
  std::vector<std::string> headings;
  std::vector<Row> rows;
};

// Total, and then the categories that changed, largest growth first.
Table category_table(const Comparison& comparison);
Table site_table(std::span<const SiteChange> sites);
Table compilation_table(const Comparison& comparison);
// The callers, sites or compilations behind a failed check. Each has rows.
std::vector<Table> culprit_tables(const Check& check);
// The sites that grew most: more of them at the detail level.
std::span<const SiteChange> top_sites(const DiffView& view);

// Lines with the amounts aligned, and the names made printable. The first is the heading.
std::vector<std::string> aligned_lines(const Table& table);

// "Over budget: 1 of 3 limits exceeded"
std::string headline(const Verdict& verdict);
// "committed grew by 25.1MB (1MB to 26.1MB): 15.1MB over the limit of 10MB"
std::string describe(const Check& check);
// "before.json was taken at 2026-01-31T23:59:07Z, and ...". Empty for the JVM's reports, which have no time.
std::string times_taken(const Comparison& comparison);
std::vector<std::string> all_notes(const DiffView& view);

}  // namespace memstat
