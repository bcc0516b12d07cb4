#include "analyzer/commands/dump.hpp"

#include <fmt/format.h>

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/live/interruption.hpp"
#include "analyzer/live/live_process.hpp"
#include "report/json_writer.hpp"

namespace memstat {
namespace {

QueryKind query_for(const DumpOptions& options, Level level) {
  if (options.holders) return options.save ? QueryKind::saved_holders : QueryKind::holders;
  if (options.save) return QueryKind::saved;
  return level == Level::detail ? QueryKind::detail : QueryKind::summary;
}

}  // namespace

int dump_command(const DumpOptions& options) {
  run_interruptibly([&] {
    LiveProcess process(options.pid);
    const Settings& settings = process.settings();
    TextStyle style =
        apply_style_flags({settings.scale_bytes, settings.level}, options.level, options.scale, 1);
    const QueryKind kind = query_for(options, style.level);
    Snapshot snapshot = process.ask(kind, options.timeout);
    if (options.holders && !snapshot.holder_search) {
      throw InputError(fmt::format("process {}: its libmemstat.so is too old for --holders", options.pid));
    }
    // Other answers have the memory map only if the process itself is at the detail level.
    if (kind != QueryKind::detail && style.level == Level::detail && snapshot.regions.empty()) {
      snapshot.regions = process.ask(QueryKind::detail, options.timeout).regions;
    }
    if (options.format == "json") return write_json(snapshot, print_piece);
    write_text(snapshot, style, print_piece);
  });
  return kExitOk;
}

}  // namespace memstat
