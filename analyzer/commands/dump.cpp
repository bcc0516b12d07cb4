#include "analyzer/commands/dump.hpp"

#include "analyzer/commands/report_flags.hpp"
#include "analyzer/live/interruption.hpp"
#include "analyzer/live/live_process.hpp"
#include "report/json_writer.hpp"

namespace memstat {

int dump_command(const DumpOptions& options) {
  run_interruptibly([&] {
    LiveProcess process(options.pid);
    const Settings& settings = process.settings();
    TextStyle style =
        apply_style_flags({settings.scale_bytes, settings.level}, options.level, options.scale, 1);
    QueryKind unsaved = style.level == Level::detail ? QueryKind::detail : QueryKind::summary;
    Snapshot snapshot = process.ask(options.save ? QueryKind::saved : unsaved, options.timeout);
    // A saved dump has the memory map only if the process itself is at the detail level.
    if (options.save && style.level == Level::detail && snapshot.regions.empty()) {
      snapshot.regions = process.ask(QueryKind::detail, options.timeout).regions;
    }
    if (options.format == "json") return write_json(snapshot, print_piece);
    write_text(snapshot, style, print_piece);
  });
  return kExitOk;
}

}  // namespace memstat
