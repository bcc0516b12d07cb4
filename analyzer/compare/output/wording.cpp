#include "analyzer/compare/output/wording.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare/conditions.hpp"
#include "analyzer/compare/measure.hpp"
#include "report/sections/page.hpp"

namespace memstat {
namespace {

std::string count_change(Count change) {
  return change == 0 ? "" : fmt::format("{:+}", change);
}

std::string size_change(Bytes change) {
  return change == 0 ? "" : format_size_change(change);
}

std::string percent_change(Bytes before, Bytes after) {
  if (before == after) return "";
  if (before == 0) return "new";
  return fmt::format("{:+.1f}%", 100 * static_cast<double>(after - before) / static_cast<double>(before));
}

Table::Row category_row(std::string_view name, const auto& before, const auto& after, Count new_blocks) {
  const Bytes growth_bytes = after.committed_bytes - before.committed_bytes;
  return {{format_size(before.committed_bytes), format_size(after.committed_bytes), size_change(growth_bytes),
           percent_change(before.committed_bytes, after.committed_bytes), count_change(new_blocks),
           size_change(after.reserved_bytes - before.reserved_bytes), std::string(name)},
          growth_bytes};
}

// For a site or a caller.
Table::Row growth_row(const auto& change) {
  return {
      {format_size_change(change.growth_bytes()), count_change(change.after.blocks - change.before.blocks),
       format_size(change.after.committed_bytes), change.category + ": " + change.description()},
      change.growth_bytes()};
}

std::string describe_figure(const Check& check) {
  const Measure measure = check.limit.measure;
  const std::string after = format_amount(check.after, measure);
  if (check.limit.bound == Bound::peak) return "peak is " + after;
  if (check.limit.bound == Bound::size)
    return fmt::format("{} {} {}", name_of(measure), is_in_bytes(measure) ? "is" : "are", after);
  if (check.value() == 0) return fmt::format("{} stayed at {}", name_of(measure), after);
  return fmt::format("{} {} by {} ({} to {})", name_of(measure), check.value() > 0 ? "grew" : "fell",
                     format_amount(std::abs(check.value()), measure), format_amount(check.before, measure),
                     after);
}

}  // namespace

Table category_table(const Comparison& comparison) {
  Table table{.headings = {"before", "after", "growth", "%", "blocks", "reserved", "committed by category"}};
  Count all_new_blocks = 0;
  for (const CategoryChange& change : comparison.categories) {
    const Count new_blocks = change.after.malloc.count - change.before.malloc.count;
    all_new_blocks += new_blocks;
    if (change.growth_bytes() != 0 || new_blocks != 0 ||
        change.before.reserved_bytes != change.after.reserved_bytes) {
      table.rows.push_back(category_row(change.name, change.before, change.after, new_blocks));
    }
  }
  std::ranges::stable_sort(table.rows, std::greater(), &Table::Row::growth_bytes);
  table.rows.insert(table.rows.begin(),
                    category_row(kTotal, comparison.before.total, comparison.after.total, all_new_blocks));
  return table;
}

Table site_table(std::span<const SiteChange> sites) {
  Table table{.headings = {"growth", "blocks", "now", "call site"}};
  for (const SiteChange& site : sites) {
    table.rows.push_back(growth_row(site));
  }
  return table;
}

Table compilation_table(const Comparison& comparison) {
  Table table{.headings = {"before", "after", "growth", "peak arena by compilation"}};
  for (const CompilationChange& change : comparison.compilations) {
    table.rows.push_back({{change.before_bytes ? format_size(*change.before_bytes) : "unlisted",
                           format_size(change.after_bytes), format_size_change(change.growth_bytes()),
                           change.compiler + " " + change.method},
                          change.growth_bytes()});
  }
  return table;
}

std::vector<Table> culprit_tables(const Check& check) {
  Table callers{.headings = {"growth", "blocks", "now", "Java caller"}};
  for (const CallerChange& caller : check.callers) {
    callers.rows.push_back(growth_row(caller));
  }
  Table compilations{.headings = {"peak arena", "id", "compilation"}};
  for (const Compilation& compilation : check.compilations) {
    compilations.rows.push_back(
        {{format_size(compilation.peak_arena_bytes), std::to_string(compilation.compile_id),
          compilation.compiler + " " + compilation.method}});
  }
  std::vector<Table> tables{callers, site_table(check.sites), compilations};
  std::erase_if(tables, [](const Table& table) { return table.rows.empty(); });
  return tables;
}

std::span<const SiteChange> top_sites(const DiffView& view) {
  const std::span<const SiteChange> sites = view.comparison.sites;
  const std::ptrdiff_t grown =
      std::ranges::partition_point(sites, [](const SiteChange& site) { return site.growth_bytes() > 0; }) -
      sites.begin();
  return sites.first(std::min<std::ptrdiff_t>(grown, view.style.level == Level::detail ? 30 : 10));
}

std::vector<std::string> aligned_lines(const Table& table) {
  std::vector<const std::vector<std::string>*> rows{&table.headings};
  for (const Table::Row& row : table.rows) {
    rows.push_back(&row.cells);
  }
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < table.headings.size(); ++column) {
    std::size_t width = 0;
    for (const auto* cells : rows) {
      if (column + 1 < cells->size()) width = std::max(width, (*cells)[column].size());
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      lines[row] += fmt::format("  {:>{}}", inert((*rows[row])[column]), width);
    }
  }
  return lines;
}

std::string headline(const Verdict& verdict) {
  const std::size_t count = verdict.checks.size();
  const std::string limits = fmt::format("{} limit{}", count, count == 1 ? "" : "s");
  if (verdict.failures() == 0) return fmt::format("Within budget: {} kept", limits);
  return fmt::format("Over budget: {} of {} exceeded", verdict.failures(), limits);
}

std::string describe(const Check& check) {
  const Measure measure = check.limit.measure;
  std::string limit = format_amount(check.allowed, measure);
  if (check.limit.percent) limit = fmt::format("{}% ({})", *check.limit.percent, limit);
  const std::string outcome =
      check.failed() ? format_amount(check.value() - check.allowed, measure) + " over" : "within";
  return fmt::format("{}, {} the limit of {}{}", describe_figure(check), outcome, limit,
                     check.without.empty() ? "" : " (without " + check.without + ")");
}

std::string times_taken(const Comparison& comparison) {
  const auto& before = comparison.before.process;
  const auto& after = comparison.after.process;
  if (!before || !after) return "";
  return fmt::format("Taken at {} ({}) and {} ({}).", format_utc(unix_time_ns(*before)),
                     comparison.before_name, format_utc(unix_time_ns(*after)), comparison.after_name);
}

std::vector<std::string> all_notes(const DiffView& view) {
  const Comparison& comparison = view.comparison;
  std::vector<std::string> notes = comparison.notes;
  if (comparison.before.process && comparison.after.process &&
      unix_time_ns(*comparison.after.process) < unix_time_ns(*comparison.before.process)) {
    notes.push_back(fmt::format("{} is older than {}. If the order is wrong, growth shows as a fall.",
                                comparison.after_name, comparison.before_name));
  }
  std::ranges::move(notes_on_conditions(comparison), std::back_inserter(notes));
  notes.insert(notes.end(), view.verdict.notes.begin(), view.verdict.notes.end());
  if (view.verdict.failures() > 0 && comparison.sites.empty() && comparison.notes.empty()) {
    notes.emplace_back(
        comparison.after.source == Source::nmt
            ? "For the call sites that grew, compare two detail reports."
            : "For the call sites that grew, compare the .json dumps, or keep them beside the .txt.");
  }
  return notes;
}

}  // namespace memstat
