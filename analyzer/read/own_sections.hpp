// The sections that memstat's text report has after its NMT part.
#pragma once

#include <string_view>

#include "analyzer/read/report.hpp"
#include "report/text_writer.hpp"

namespace memstat {

bool starts_own_sections(std::string_view text);

// Takes the process, the notes, the resident size and the compiler's tables into the snapshot. The text has
// only excerpts of the rest, so that is kept as text.
void read_own_sections(std::string_view text, Report& report);

}  // namespace memstat
