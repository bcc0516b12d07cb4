// Reads NMT's text and memstat's own, from among whatever else a file holds.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>

#include "analyzer/read/report.hpp"

namespace memstat {

inline constexpr std::size_t kLastReport = std::numeric_limits<std::size_t>::max();

// `choice` counts from 1, and is required where the text holds several reports. A report that is cut off
// comes back marked incomplete, with a note. Throws InputError, whose message starts with `name`.
Report read_text(std::string text, const std::string& name, std::optional<std::size_t> choice = {});

}  // namespace memstat
