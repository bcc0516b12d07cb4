#include "analyzer/read/text_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "analyzer/error.hpp"
#include "analyzer/read/nmt_scanner.hpp"
#include "analyzer/read/pasted_text.hpp"
#include "report/strings.hpp"

namespace memstat {
namespace {

struct Reply {
  std::string_view text;
  std::string_view remedy;
};

// jcmd exits with 0 after most of these, so they end up in files that were meant to hold a report.
constexpr auto kReplies = std::to_array<Reply>({
    {"Native memory tracking is not enabled",
     "start the JVM with -XX:NativeMemoryTracking=summary, or under `memstat run`"},
    {"Native memory tracking has been shutdown", "restart the JVM"},
    {"Detail tracking is not enabled", "start the JVM with -XX:NativeMemoryTracking=detail"},
    {"No baseline for comparison", "run `jcmd PID VM.native_memory baseline` first"},
    {"No detail baseline for comparison",
     "start the JVM with -XX:NativeMemoryTracking=detail, and run `jcmd PID VM.native_memory baseline` "
     "first"},
    {"Incorrect scale value", "use scale=KB"},
    {"Baseline succeeded", "run `jcmd PID VM.native_memory summary.diff` for one"},
    {"Baseline taken", "run `jcmd PID VM.native_memory summary.diff` for one"},
    {"AttachNotSupportedException", "run jcmd as the JVM's user, in its container"},
    {"No such process", "check the PID"},
});

// The text in reading order.
struct Text {
  std::string characters;
  bool is_reversed = false;

  // The line of the file that an offset is in.
  std::size_t line_at(std::size_t offset) const {
    const std::string_view all = characters;
    if (is_reversed) return std::max<std::size_t>(1, std::ranges::count(all.substr(offset), '\n'));
    return 1 + std::ranges::count(all.substr(0, offset), '\n');
  }

  void reverse_lines() {
    if (!characters.ends_with('\n')) characters += '\n';
    const auto end = characters.end() - 1;
    std::reverse(characters.begin(), end);
    for (auto line = characters.begin(); line < end; ++line) {
      const auto line_end = std::find(line, end, '\n');
      std::reverse(std::exchange(line, line_end), line_end);
    }
    is_reversed = true;
  }
};

std::string why_no_report(const Text& text, const Scan& scan) {
  if (trim(text.characters).empty()) return "the file is empty";
  for (const Reply& reply : kReplies) {
    if (const std::size_t offset = text.characters.find(reply.text); offset != std::string_view::npos) {
      return fmt::format("line {}: not a report but jcmd's reply \"{}\"; {}", text.line_at(offset),
                         reply.text, reply.remedy);
    }
  }
  if (scan.stray_problem) {
    return fmt::format("line {}: {}", text.line_at(scan.stray_problem->offset), scan.stray_problem->cause);
  }
  return "holds no NMT report or memstat dump (no line has \"Total: reserved=\")";
}

std::string list_reports(const Text& text, const std::vector<std::size_t>& starts) {
  constexpr std::size_t kListed = 5;
  std::vector<std::size_t> lines;
  for (std::size_t index = 0; index < std::min(starts.size(), kListed); ++index) {
    lines.push_back(text.line_at(starts[index]));
  }
  if (starts.size() == 1) return fmt::format("holds 1 report, at line {}", lines[0]);
  return fmt::format("holds {} reports, at lines {}{}", starts.size(), fmt::join(lines, ", "),
                     starts.size() > kListed ? ", ..." : "");
}

Report read_cleaned(Text text, const std::string& name, std::optional<std::size_t> choice) {
  const auto lines = [&](std::size_t offset) { return text.line_at(offset); };
  Scan scan = scan_reports(text.characters, choice.value_or(1), Moment::now);
  if (scan.is_reversed) {
    text.reverse_lines();
    scan = scan_reports(text.characters, choice.value_or(1), Moment::now);
  }
  if (scan.starts.empty()) throw InputError(why_no_report(text, scan));
  if (!scan.chosen)
    throw InputError(
        fmt::format("{}, so there is no #{}", list_reports(text, scan.starts), choice.value_or(1)));
  if (!choice && scan.starts.size() > 1) {
    const std::string path = name == "standard input" ? "/dev/stdin" : name;
    throw InputError(
        fmt::format("{0}; choose one, as in {1}#1 or {1}#last", list_reports(text, scan.starts), path));
  }
  if (scan.chosen->is_empty()) {
    throw InputError(
        fmt::format("line {}: the report is cut off before its first figures", lines(scan.chosen->start())));
  }

  std::optional<Snapshot> baseline;
  if (scan.chosen->is_diff()) {
    Scan earlier = scan_reports(text.characters, choice.value_or(1), Moment::baseline);
    if (earlier.chosen) baseline = std::move(*earlier.chosen).finish(lines, nullptr).snapshot;
  }
  Report report = std::move(*scan.chosen).finish(lines, baseline ? &*baseline : nullptr);
  if (baseline) {
    // It is the same text, whose sizes and changes have been checked.
    baseline->incomplete = report.snapshot.incomplete;
    baseline->notes.clear();
  }
  report.baseline = std::move(baseline);
  return report;
}

}  // namespace

Report read_text(std::string text, const std::string& name, std::optional<std::size_t> choice) {
  clean_pasted_text(text);
  try {
    Report report = read_cleaned({std::move(text)}, name, choice);
    report.name = name;
    return report;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace memstat
