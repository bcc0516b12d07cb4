// The formats for a terminal.
#include <fmt/format.h>

#include "analyzer/compare/output/wording.hpp"
#include "report/sections/page.hpp"

namespace memstat {
namespace {

enum class Colour { bold = 1, red = 31, green = 32 };

std::string painted(std::string_view text, Colour colour, const DiffView& view) {
  return view.colour ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : std::string(text);
}

void write_table(const Table& table, std::string_view indent, const DiffView& view, const Sink& sink) {
  const std::vector<std::string> lines = aligned_lines(table);
  write_line(sink, "{}{}", indent, painted(lines[0], Colour::bold, view));
  for (std::size_t row = 0; row < table.rows.size(); ++row) {
    const Bytes growth_bytes = table.rows[row].growth_bytes;
    const std::string& line = lines[row + 1];
    write_line(
        sink, "{}{}", indent,
        growth_bytes == 0 ? line : painted(line, growth_bytes > 0 ? Colour::red : Colour::green, view));
  }
}

void write_section(const Table& table, const DiffView& view, const Sink& sink) {
  if (table.rows.empty()) return;
  write_table(table, "", view, sink);
  sink("\n");
}

}  // namespace

// It comes last in the other formats, where a CI log ends.
void write_diff_verdict(const DiffView& view, const Sink& sink) {
  if (const std::string times = times_taken(view.comparison); !times.empty())
    write_line(sink, "{}", inert(times));
  for (const std::string& note : all_notes(view)) {
    write_line(sink, "Note: {}", inert(note));
  }
  const Verdict& verdict = view.verdict;
  if (verdict.checks.empty()) return;
  for (const bool failed : {false, true}) {
    for (const Check& check : verdict.checks) {
      if (check.failed() != failed || !(failed || view.lists_kept_limits)) continue;
      write_line(sink, "{} {}: {}",
                 failed ? painted("FAIL", Colour::red, view) : painted("ok  ", Colour::green, view),
                 inert(check.subject), describe(check));
      for (const Table& culprits : culprit_tables(check)) {
        write_table(culprits, "     ", view, sink);
      }
    }
  }
  write_line(sink, "{}",
             painted(headline(verdict), verdict.failures() > 0 ? Colour::red : Colour::green, view));
}

void write_diff_text(const DiffView& view, const Sink& sink) {
  write_nmt_diff(view.comparison, view.style, sink);
  write_section(compilation_table(view.comparison), view, sink);
  write_diff_verdict(view, sink);
}

void write_diff_table(const DiffView& view, const Sink& sink) {
  write_section(category_table(view.comparison), view, sink);
  write_section(site_table(top_sites(view)), view, sink);
  write_section(compilation_table(view.comparison), view, sink);
  write_diff_verdict(view, sink);
}

}  // namespace memstat
