#include "analyzer/explain/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/explain/limit_output.hpp"
#include "analyzer/explain/wording.hpp"
#include "report/printable.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kColumns = 100;
constexpr std::size_t kFramesPastOwn = 3;
constexpr std::size_t kFramesAtEachEnd = 4;

bool is_one_moment(std::span<const Snapshot> dumps) {
  return dumps.size() == 1 && dumps.back().timeline.size() < 2;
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

// The user's frame is never cut. Without one, any frame may be the clue.
void write_stack(const Finding& finding, Frames frames, const Sink& sink) {
  const std::vector<std::string>& stack = finding.java_stack;
  const std::size_t own = std::ranges::find(stack, finding.app_method) - stack.begin();
  const std::size_t shown =
      frames == Frames::all ? stack.size() : std::min(stack.size(), own + 1 + kFramesPastOwn);
  const bool is_long = frames != Frames::all && own < stack.size() && own > 3 * kFramesAtEachEnd;
  for (std::size_t index = 0; index < shown; ++index) {
    if (is_long && index == kFramesAtEachEnd) {
      sink(fmt::format("       ... {} more\n", own - 2 * kFramesAtEachEnd));
      index = own - kFramesAtEachEnd;
    }
    sink(fmt::format("     {} {}{}\n", index == own ? '>' : ' ', stack[index] == "..." ? "" : "at ",
                     printable(stack[index])));
  }
  if (shown < stack.size()) sink(fmt::format("       and {} more\n", stack.size() - shown));
}

void write_finding(std::size_t number, const Finding& finding, Frames frames, const Sink& sink) {
  const std::string remark =
      finding.levelled ? (finding.kind == FindingKind::large ? " (no alarm)" : " (levelled off: no alarm)")
      : finding.bytes_per_second ? " (" + explanation::format_rate(*finding.bytes_per_second) + ")"
                                 : "";
  sink(fmt::format("\n{}. {}: {}, {}{}\n", number, printable(finding.owner), name_of(finding.kind),
                   format_size(finding.bytes), remark));
  write_paragraph("   ", finding.summary, sink);
  for (const std::string& sentence : finding.evidence) {
    write_paragraph("   - ", sentence, sink);
  }
  // What is no alarm gets little room.
  if (!finding.levelled || frames == Frames::all) write_stack(finding, frames, sink);
  for (const std::string& sentence : finding.advice) {
    write_paragraph(finding.levelled ? "   " : "   Try: ", sentence, sink);
  }
}

void write_sentences(std::string_view lead, std::span<const std::string> sentences, const Sink& sink) {
  if (!sentences.empty()) sink("\n");
  for (const std::string& sentence : sentences) {
    write_paragraph(lead, sentence, sink);
  }
}

Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

}  // namespace

void write_explanation_text(std::span<const Snapshot> dumps, const Explanation& explanation, Frames frames,
                            const Sink& sink) {
  const std::vector<Finding>& findings = explanation.findings;
  write_paragraph("", heading(dumps), sink);
  if (explanation.limit) {
    write_charge_table(*explanation.limit, sink);
    write_sentences("", explanation.limit->outlook, sink);
  }
  if (std::ranges::all_of(findings, &Finding::levelled)) {
    sink(is_one_moment(dumps) ? "\nNothing stands out, but there is too little to go on.\n"
                              : "\nNo leak seen in what this input shows.\n");
  }
  for (std::size_t index = 0; index < findings.size(); ++index) {
    write_finding(index + 1, findings[index], frames, sink);
  }
  write_sentences("", explanation.overview, sink);
  write_sentences("Note: ", explanation.notes, sink);
}

void write_explanation_json(const Explanation& explanation, const Sink& sink) {
  Json list = Json::array();
  for (const Finding& finding : explanation.findings) {
    list.push_back({{"kind", name_of(finding.kind)},
                    {"owner", finding.owner},
                    {"bytes", finding.bytes},
                    {"bytes_per_second", finding.bytes_per_second ? Json(*finding.bytes_per_second) : Json()},
                    {"levelled", finding.levelled},
                    {"rule", finding.rule},
                    {"summary", finding.summary},
                    {"evidence", finding.evidence},
                    {"site", or_null(finding.site)},
                    {"thread_pool", or_null(finding.thread_pool)},
                    {"java_method", or_null(finding.java_method)},
                    {"app_method", or_null(finding.app_method)},
                    {"java_stack", finding.java_stack},
                    {"state", or_null(finding.state.value_or(""))},
                    {"held_by", or_null(finding.held_by.value_or(""))},
                    {"advice", finding.advice}});
  }
  const Json document = {{"format_version", kFormatVersion},
                         {"limit", explanation.limit ? json_of(*explanation.limit) : Json()},
                         {"findings", list},
                         {"overview", explanation.overview},
                         {"notes", explanation.notes}};
  sink(document.dump(2, ' ', true, Json::error_handler_t::replace) + '\n');
}

}  // namespace memstat
