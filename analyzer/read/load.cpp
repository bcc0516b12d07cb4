#include "analyzer/read/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "analyzer/error.hpp"
#include "analyzer/read/input.hpp"
#include "analyzer/read/json_reader.hpp"
#include "analyzer/read/text_reader.hpp"
#include "analyzer/warn.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kMaxInputBytes = kGB;
// A larger text has its own call sites, and its JSON would take ten times as long to read.
constexpr std::size_t kMaxCompletedTextBytes = 8 * kMB;

struct Selection {
  std::string path;
  std::optional<std::size_t> choice;
};

bool exists(const std::string& path) {
  std::error_code error;
  return fs::exists(path, error);
}

Selection parse_selection(const std::string& argument) {
  const std::size_t mark = argument.rfind('#');
  if (mark == std::string::npos || exists(argument)) return {argument};
  const std::string_view word = std::string_view(argument).substr(mark + 1);
  if (word == "last") return {argument.substr(0, mark), kLastReport};
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) return {argument};
  return {argument.substr(0, mark), number};
}

// A log of JSON lines starts with a brace too.
bool is_json_dump(std::string_view text) {
  const auto has = [&](std::string_view words) { return text.find(words) != std::string_view::npos; };
  return trim(text).starts_with('{') &&
         (has("\"format_version\"") || !(has("Total:") || has("ative memory tracking")));
}

Report read_json_report(std::string_view text, const std::string& name) {
  try {
    Report report{.name = name, .snapshot = read_json(text)};
    if (report.snapshot.categories.size() > kMaxCategories) {
      throw InputError(fmt::format("more than {} categories", kMaxCategories));
    }
    return report;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

bool is_same_dump(const Snapshot& text, const Snapshot& json) {
  if (!text.process || !json.process || text.process->pid != json.process->pid ||
      text.process->dump_number != json.process->dump_number || text.incomplete != json.incomplete) {
    return false;
  }
  const auto same = [&](const auto& rounded, const auto& exact) {
    return rounded.reserved_bytes == in_scale(exact.reserved_bytes, text.unit_bytes) * text.unit_bytes &&
           rounded.committed_bytes == in_scale(exact.committed_bytes, text.unit_bytes) * text.unit_bytes;
  };
  return same(text.total, json.total) && std::ranges::all_of(text.categories, [&](const Category& category) {
           const auto exact = std::ranges::find(json.categories, category.name, &Category::name);
           return exact != json.categories.end() && same(category, *exact);
         });
}

// The .json of a dump has exact bytes, and the call sites that a summary lacks.
void complete_from_json(const std::string& text_path, Report& report) {
  const std::string path = fs::path(text_path).replace_extension(".json");
  if (!report.snapshot.process || !text_path.ends_with(".txt") || !exists(path)) return;
  try {
    Snapshot exact = read_json_report(read_input(path, kMaxInputBytes), path).snapshot;
    if (!is_same_dump(report.snapshot, exact)) return;
    report.snapshot = std::move(exact);
    report.own_sections.clear();
  } catch (const InputError& error) {
    warn(fmt::format("{}; using only {}", error.what(), report.name));
  }
}

void report_problems(const Report& report, IfIncomplete policy) {
  const Snapshot& snapshot = report.snapshot;
  const auto note = std::ranges::find(snapshot.notes, kTextFeature, &Note::feature);
  if (!snapshot.incomplete) {
    if (note == snapshot.notes.end()) return;
    const std::string message = fmt::format("{}: {}", report.name, note->reason);
    if (!report.adds_up && policy == IfIncomplete::refuse)
      throw InputError(message + "; limits need a report that adds up");
    return warn(message);
  }
  std::string message = report.name + ": ";
  if (note != snapshot.notes.end()) {
    message += note->reason + "; the report is cut off or incomplete";
  } else {
    message += "the dump is marked incomplete";
    for (const Note& one : snapshot.notes) {
      message += fmt::format(" ({}: {})", one.feature, one.reason);
    }
  }
  if (policy == IfIncomplete::refuse) throw InputError(message + ", and limits need a whole one");
  warn(message);
}

}  // namespace

Report load_report(const std::string& argument, IfIncomplete policy) {
  const auto [path, choice] = parse_selection(argument);
  std::string text = read_input(path, kMaxInputBytes);
  Report report;
  if (is_json_dump(text)) {
    if (choice && *choice != 1 && *choice != kLastReport)
      throw InputError(argument + ": a JSON dump is one report");
    report = read_json_report(text, input_name(path));
  } else {
    const bool small = text.size() <= kMaxCompletedTextBytes;
    report = read_text(std::move(text), input_name(path), choice);
    if (small) complete_from_json(path, report);
  }
  if (choice) report.name = argument;
  report_problems(report, policy);
  return report;
}

}  // namespace memstat
