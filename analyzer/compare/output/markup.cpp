// The Markdown and JUnit formats.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare/output/wording.hpp"
#include "report/printable.hpp"

namespace memstat {
namespace {

std::string xml(std::string_view raw) {
  const std::string text = printable(raw);
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // Valid UTF-8, but not allowed in XML.
    if (text.compare(at, 3, "\xef\xbf\xbe") == 0 || text.compare(at, 3, "\xef\xbf\xbf") == 0) {
      escaped += "\ufffd";
      at += 2;
      continue;
    }
    const char character = text[at];
    escaped += character == '<'   ? "&lt;"
               : character == '>' ? "&gt;"
               : character == '&' ? "&amp;"
               : character == '"' ? "&quot;"
                                  : std::string(1, character);
  }
  return escaped;
}

// No markup, link, mention or emoji survives.
std::string markdown(std::string_view raw) {
  const std::string text = xml(raw);
  std::string escaped;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char character = text[at];
    if (std::string_view("\\`*_[]|~$").find(character) != std::string_view::npos) escaped += '\\';
    escaped += character;
    // GitHub finds these after it has read the escapes, so only a zero-width space stops it.
    const bool in_link = (character == ':' && text.compare(at, 3, "://") == 0) ||
                         (character == '.' && at >= 3 && text.compare(at - 3, 3, "www") == 0);
    if (character == '@' || character == '#' || in_link) escaped += "&#8203;";
  }
  return escaped;
}

// The name moves to the first column, where a reader of a web page looks for it.
void write_markdown_table(const Table& table, const Sink& sink) {
  if (table.rows.empty()) return;
  const auto write_row = [&](std::vector<std::string> cells) {
    std::rotate(cells.begin(), cells.end() - 1, cells.end());
    std::ranges::transform(cells, cells.begin(), markdown);
    write_line(sink, "| {} |", fmt::join(cells, " | "));
  };
  write_row(table.headings);
  write_line(sink, "|---|{}|",
             fmt::join(std::vector<std::string_view>(table.headings.size() - 1, "--:"), "|"));
  for (const Table::Row& row : table.rows) {
    write_row(row.cells);
  }
  sink("\n");
}

void write_xml_lines(const std::vector<std::string>& lines, const Sink& sink) {
  for (const std::string& line : lines) {
    write_line(sink, "{}", xml(line));
  }
}

}  // namespace

void write_diff_markdown(const DiffView& view, const Sink& sink) {
  const Verdict& verdict = view.verdict;
  write_line(sink, "### Native memory{}\n", verdict.checks.empty() ? "" : ". " + headline(verdict));
  write_line(sink, "From {} to {}.\n", markdown(view.comparison.before_name),
             markdown(view.comparison.after_name));
  for (const Check& check : verdict.checks) {
    if (!check.failed()) continue;
    write_line(sink, "**Over the limit:** {}: {}\n", markdown(check.subject), markdown(describe(check)));
    for (const Table& culprits : culprit_tables(check)) {
      write_markdown_table(culprits, sink);
    }
  }
  write_markdown_table(category_table(view.comparison), sink);
  if (verdict.failures() == 0) write_markdown_table(site_table(top_sites(view)), sink);
  write_markdown_table(compilation_table(view.comparison), sink);
  if (const std::string times = times_taken(view.comparison); !times.empty())
    write_line(sink, "{}\n", markdown(times));
  for (const std::string& note : all_notes(view)) {
    write_line(sink, "Note: {}\n", markdown(note));
  }
  if (verdict.failures() == std::ssize(verdict.checks)) return;
  sink("<details><summary>Limits that were kept</summary>\n\n");
  for (const Check& check : verdict.checks) {
    if (!check.failed()) write_line(sink, "- ok: {}: {}", markdown(check.subject), markdown(describe(check)));
  }
  sink("\n</details>\n");
}

void write_diff_junit(const DiffView& view, const Sink& sink) {
  const Verdict& verdict = view.verdict;
  write_line(sink, R"(<?xml version="1.0" encoding="UTF-8"?>)");
  write_line(sink,
             "<testsuites>\n"
             R"(<testsuite name="memstat" tests="{}" failures="{}" errors="0" skipped="0">)",
             verdict.checks.size(), verdict.failures());
  for (const Check& check : verdict.checks) {
    // The name has no figures, so that a CI server can follow it from build to build.
    write_line(sink, R"(<testcase classname="memstat" name="{} {} {}" time="0">)", xml(check.subject),
               name_of(check.limit.measure), key_of(check.limit.bound));
    const std::string message = xml(check.subject + ": " + describe(check));
    if (check.failed()) {
      write_line(sink, R"(<failure type="OverBudget" message="{0}">{0})", message);
      for (const Table& culprits : culprit_tables(check)) {
        write_xml_lines(aligned_lines(culprits), sink);
      }
      sink("</failure>\n");
    } else {
      write_line(sink, "<system-out>{}</system-out>", message);
    }
    sink("</testcase>\n");
  }
  sink("<system-out>\n");
  write_xml_lines(aligned_lines(category_table(view.comparison)), sink);
  write_xml_lines({times_taken(view.comparison)}, sink);
  write_xml_lines(all_notes(view), sink);
  sink("</system-out>\n</testsuite>\n</testsuites>\n");
}

}  // namespace memstat
