// Finds the reports in a text. It looks for each item's own tokens and ignores all else, so prefixes, notes,
// markup and the places of line breaks make no difference.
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
  // The lines run from last to first, as a log viewer exports them.
  bool is_reversed = false;
};

// `choice` counts from 1, or is kLastReport.
Scan scan_reports(std::string_view text, std::size_t choice, Moment moment);

}  // namespace memstat
