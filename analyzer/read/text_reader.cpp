#include "analyzer/read/text_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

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

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

std::string why_no_report(std::string_view text, const Scan& scan) {
  if (trim(text).empty()) return "the file is empty";
  for (const Reply& reply : kReplies) {
    if (const std::size_t offset = text.find(reply.text); offset != std::string_view::npos) {
      return fmt::format("line {}: not a report but jcmd's reply \"{}\"; {}", line_at(text, offset),
                         reply.text, reply.remedy);
    }
  }
  if (scan.stray_problem) {
    return fmt::format("line {}: {}", line_at(text, scan.stray_problem->offset), scan.stray_problem->cause);
  }
  return "holds no NMT report or memstat dump (no line has \"Total: reserved=\")";
}

std::string list_reports(std::string_view text, const std::vector<std::size_t>& starts) {
  constexpr std::size_t kListed = 5;
  std::vector<std::size_t> lines;
  for (std::size_t index = 0; index < std::min(starts.size(), kListed); ++index) {
    lines.push_back(line_at(text, starts[index]));
  }
  if (starts.size() == 1) return fmt::format("holds 1 report, at line {}", lines[0]);
  return fmt::format("holds {} reports, at lines {}{}", starts.size(), fmt::join(lines, ", "),
                     starts.size() > kListed ? ", ..." : "");
}

Report read_cleaned(std::string_view text, const std::string& name, std::optional<std::size_t> choice) {
  const auto lines = [&](std::size_t offset) { return line_at(text, offset); };
  Scan scan = scan_reports(text, choice.value_or(1), Moment::now);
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

  const bool is_diff = scan.chosen->is_diff();
  Report report = std::move(*scan.chosen).finish(lines);
  if (is_diff) {
    Scan earlier = scan_reports(text, choice.value_or(1), Moment::baseline);
    if (earlier.chosen) {
      report.baseline = std::move(*earlier.chosen).finish(lines).snapshot;
      // The same text, whose differences round twice as much as its values.
      report.baseline->incomplete = report.snapshot.incomplete;
      report.baseline->notes.clear();
    }
  }
  return report;
}

}  // namespace

Report read_text(std::string text, const std::string& name, std::optional<std::size_t> choice) {
  clean_pasted_text(text);
  try {
    Report report = read_cleaned(text, name, choice);
    report.name = name;
    return report;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

}  // namespace memstat
