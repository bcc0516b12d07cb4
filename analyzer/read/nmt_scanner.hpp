// Finds the reports in a text. It looks for each item's own words and ignores all else, so a prefix on each
// line, notes after it, and the loss of indentation or even of line breaks make no difference.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/read/report_builder.hpp"

namespace memstat {

struct Scan {
  // The offset of each report.
  std::vector<std::size_t> starts;
  // Refers to the text.
  std::optional<ReportBuilder> chosen;
  // The first flaw in what did not come to be a report.
  std::optional<Problem> stray_problem;
};

// `choice` counts from 1, or is kLastReport.
Scan scan_reports(std::string_view text, std::size_t choice, Moment moment);

}  // namespace memstat
