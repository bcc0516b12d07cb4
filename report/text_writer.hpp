#pragma once

#include "report/settings.hpp"
#include "report/sink.hpp"
#include "report/snapshot.hpp"

namespace memstat {

struct TextStyle {
  Bytes scale_bytes = 1024;
  Level level = Level::summary;
};

// The last line of a whole report. The first line after the NMT part starts with "memstat ".
inline constexpr std::string_view kEndOfReport = "End of memstat report.";

// An NMT report in JDK 21's layout, followed by the sections that NMT does not have.
void write_text(const Snapshot& snapshot, const TextStyle& style, const Sink& sink);

}  // namespace memstat
