#include "analyzer/explain/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/explain/evidence.hpp"
#include "report/printable.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kColumns = 100;
constexpr std::size_t kFramesPastMethod = 3;

bool is_one_moment(std::span<const Snapshot> dumps) {
  return dumps.size() == 1 && dumps.back().timeline.size() < 2;
}

// What the findings could not take into account.
std::vector<std::string> notes_on(std::span<const Snapshot> dumps) {
  const Snapshot& last = dumps.back();
  std::vector<std::string> notes;
  if (is_one_moment(dumps)) {
    notes.emplace_back("One report of one moment cannot show growth. Give two or more, oldest first.");
  }
  if (explanation::lacks_json(last)) {
    notes.emplace_back(
        "The timeline, call sites and Java callers are in a dump's .json, which was not found.");
  }
  if (last.source == Source::nmt) {
    notes.emplace_back("NMT does not see zlib, JNI libraries, mapped files, or what the allocator keeps.");
  }
  if (explanation::category_in(last, "JVM").committed_bytes > 0) {
    notes.emplace_back(
        "This JVM's own memory cannot be told from its heap, so growth in it can go unnoticed.");
  }
  for (const Note& note : last.notes) {
    if (note.feature == feature::kJavaStacks) notes.push_back("Java stacks: " + note.reason + ".");
  }
  return notes;
}

std::string heading(std::span<const Snapshot> dumps) {
  const Snapshot& last = dumps.back();
  if (!last.process) return explanation::counted(std::ssize(dumps), "NMT report") + ".";
  std::string text = fmt::format("{}, pid {}: {}", last.process->program, last.process->pid,
                                 explanation::counted(std::ssize(dumps), "dump"));
  if (const auto& first = dumps.front().process; first && dumps.size() > 1) {
    text += fmt::format(", from {} to", format_duration(first->time_ns));
  }
  text += fmt::format(" {} after its start.", format_duration(last.process->time_ns));
  if (last.resident.rss_bytes > 0) text += fmt::format(" RSS is {}.", format_size(last.resident.rss_bytes));
  return text;
}

// In the shortest unit that the reader can take in: a few seconds say little about an hour.
std::string format_rate(double bytes_per_second) {
  for (const auto& [seconds, unit] : {std::pair(1, "a second"), {60, "a minute"}, {3600, "an hour"}}) {
    const double bytes = std::min(bytes_per_second * seconds, 1e18);
    if (bytes >= kMB || seconds == 3600)
      return fmt::format("{} {}", format_size(static_cast<Bytes>(bytes)), unit);
  }
  return {};
}

// Later lines are indented as far as `lead` reaches.
void write_paragraph(std::string_view lead, std::string_view words, const Sink& sink) {
  const std::string text = printable(words);
  std::string line(lead);
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(' ', start), text.size());
    if (line.size() > lead.size() && line.size() + 1 + end - start > kColumns) {
      sink(line + '\n');
      line.assign(lead.size(), ' ');
    }
    line += (line.size() > lead.size() ? " " : "") + text.substr(start, end - start);
    start = end + 1;
  }
  sink(line + '\n');
}

void write_finding(std::size_t number, const Finding& finding, const Sink& sink) {
  sink(fmt::format("\n{}. {}: {}, {}{}\n", number, printable(finding.owner), kind_name(finding.kind),
                   format_size(finding.bytes),
                   finding.bytes_per_second ? " (" + format_rate(*finding.bytes_per_second) + ")" : ""));
  write_paragraph("   ", finding.summary, sink);
  for (const std::string& sentence : finding.evidence) {
    write_paragraph("   - ", sentence, sink);
  }
  const std::vector<std::string>& stack = finding.java_stack;
  const std::size_t shown = std::min<std::size_t>(
      stack.size(), std::ranges::find(stack, finding.java_method) - stack.begin() + 1 + kFramesPastMethod);
  for (const std::string& frame : std::span(stack).first(shown)) {
    sink(fmt::format("       at {}\n", printable(frame)));
  }
  if (shown < stack.size()) sink(fmt::format("       and {} more\n", stack.size() - shown));
  for (const std::string& sentence : finding.advice) {
    write_paragraph("   Try: ", sentence, sink);
  }
}

Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace

void write_findings_text(std::span<const Snapshot> dumps, std::span<const Finding> findings,
                         const Sink& sink) {
  write_paragraph("", heading(dumps), sink);
  if (findings.empty()) {
    sink(is_one_moment(dumps)
             ? "\nFound nothing, but there is too little to go on.\n"
             : "\nFound nothing: no growth beyond warm-up, no large peak, and little freed memory held.\n");
  }
  for (std::size_t index = 0; index < findings.size(); ++index) {
    write_finding(index + 1, findings[index], sink);
  }
  const std::vector<std::string> notes = notes_on(dumps);
  if (!notes.empty()) sink("\n");
  for (const std::string& note : notes) {
    write_paragraph("Note: ", note, sink);
  }
}

void write_findings_json(std::span<const Snapshot> dumps, std::span<const Finding> findings,
                         const Sink& sink) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"kind", kind_name(finding.kind)},
                    {"owner", finding.owner},
                    {"bytes", finding.bytes},
                    {"bytes_per_second", finding.bytes_per_second ? Json(*finding.bytes_per_second) : Json()},
                    {"summary", finding.summary},
                    {"evidence", finding.evidence},
                    {"site", or_null(finding.site)},
                    {"thread_pool", or_null(finding.thread_pool)},
                    {"java_method", or_null(finding.java_method)},
                    {"java_stack", finding.java_stack},
                    {"advice", finding.advice}});
  }
  const Json document = {{"format_version", kFormatVersion}, {"findings", list}, {"notes", notes_on(dumps)}};
  sink(document.dump(2, ' ', true, Json::error_handler_t::replace) + '\n');
}

}  // namespace memstat
