// The formats of `memstat diff`.
#pragma once

#include "analyzer/compare/gate.hpp"
#include "report/text_writer.hpp"

namespace memstat {

struct DiffView {
  const Comparison& comparison;
  const Verdict& verdict;
  TextStyle style;
  bool colour = false;
  // In the formats for a terminal.
  bool lists_kept_limits = true;
};

// The JVM's summary.diff or detail.diff layout, and nothing else.
void write_nmt_diff(const Comparison& comparison, const TextStyle& style, const Sink& sink);

void write_diff_text(const DiffView& view, const Sink& sink);
void write_diff_table(const DiffView& view, const Sink& sink);
// Only the notes and the limits.
void write_diff_verdict(const DiffView& view, const Sink& sink);
void write_diff_markdown(const DiffView& view, const Sink& sink);
void write_diff_json(const DiffView& view, const Sink& sink);
void write_diff_junit(const DiffView& view, const Sink& sink);

}  // namespace memstat
