#include "analyzer/commands/show.hpp"

#include <fmt/format.h>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/read/load.hpp"
#include "analyzer/warn.hpp"
#include "report/json_writer.hpp"
#include "report/sections/page.hpp"

namespace memstat {
namespace {

void write_own_sections(std::string_view text, const Page& page) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    page.line("{}", inert(text.substr(0, end)));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
}

void write_report(const Report& report, const TextStyle& style, const Sink& sink) {
  const Snapshot& snapshot = report.snapshot;
  // The JVM's report stays one, unless our sections must keep it from passing for whole.
  const bool add_sections = snapshot.source == Source::memstat || snapshot.incomplete;
  if (add_sections && report.own_sections.empty()) return write_text(snapshot, style, sink);
  const Page page(sink, style.scale_bytes);
  write_summary(snapshot, page);
  if (style.level == Level::detail && (add_sections || !snapshot.sites.empty())) write_detail(snapshot, page);
  write_own_sections(report.own_sections, page);
}

}  // namespace

int show_command(const ShowOptions& options) {
  const Report report = load_report(options.file);
  const TextStyle style = apply_style_flags({report.scale_bytes.value_or(kKB), report.level}, options.level,
                                            options.scale, report.snapshot.unit_bytes);
  if (report.baseline) {
    warn(fmt::format("{} is a diff: these are its present values, and `memstat diff {}` shows its changes",
                     report.name, options.file));
  }
  if (options.format == "json") {
    write_json(report.snapshot, print_piece);
  } else {
    write_report(report, style, print_piece);
  }
  return kExitOk;
}

}  // namespace memstat
