#include "analyzer/commands/inspect.hpp"

#include <fmt/format.h>

#include "analyzer/attach/agent.hpp"
#include "analyzer/attach/outside_view.hpp"
#include "analyzer/attach/target.hpp"
#include "analyzer/commands/report_flags.hpp"
#include "analyzer/explain/output.hpp"
#include "analyzer/live/interruption.hpp"
#include "analyzer/live/live_process.hpp"
#include "analyzer/read/json_reader.hpp"
#include "analyzer/save.hpp"
#include "analyzer/warn.hpp"
#include "report/agent_request.hpp"
#include "report/output_path.hpp"
#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr const char* kOutsideNote = "This is only what /proc shows, which cannot tell who holds the memory.";

Snapshot dump_from_inside(const ProcFolder& process, const InspectOptions& options) {
  if (process.mapped_files().listener && !process.is_stopped())
    return LiveProcess(options.pid).ask(QueryKind::holders, options.timeout);
  return read_json(
      ask_agent(process, {agent::kInspect, find_library(), library_variables(), options.timeout}));
}

void save(const Snapshot& dump, const std::string& prefix) {
  if (prefix.empty()) return;
  const std::string path = expand_path(prefix, dump.process.value_or(ProcessInfo()));
  save_dump(path + ".json", dump);
  std::string text;
  write_text(dump, {}, [&](std::string_view piece) { text += piece; });
  save_text(path + ".txt", text);
}

// The rules need categories, so there are no findings.
void print_outside_view(const Snapshot& view, const std::string& refusal, const ExplainOptions& options) {
  const Sink sink = print_piece;
  if (options.format != "json") {
    fmt::print("{}\n", kOutsideNote);
    return write_resident(view, Page(sink, TextStyle().scale_bytes));
  }
  Explanation explanation{.overview = {fmt::format("RSS is {}.", format_size(view.resident.rss_bytes))},
                          .notes = {refusal, kOutsideNote}};
  for (const ResidentRow& row : view.resident.rows) {
    constexpr int kShownShare = 100;
    if (row.bytes >= view.resident.rss_bytes / kShownShare)
      explanation.overview.push_back(fmt::format("{}: {}.", row.name, format_size(row.bytes)));
  }
  write_explanation_json(explanation, sink);
}

}  // namespace

int inspect_command(const InspectOptions& options) {
  export_flags(options.flags);
  run_interruptibly([&] {
    const ProcFolder process(options.pid);
    Snapshot dump;
    try {
      dump = dump_from_inside(process, options);
      print_explanation({&dump, 1}, options.explain);
    } catch (const Refusal& refusal) {
      dump = view_from_outside(process);
      if (dump.resident.rss_bytes == 0) throw;
      dump.notes.push_back({agent::kFeature, refusal.what()});
      warn(refusal.what());
      print_outside_view(dump, refusal.what(), options.explain);
    }
    save(dump, options.output_prefix);
  });
  return kExitOk;
}

}  // namespace memstat
