// Whose report this is, and how far it can be trusted.
#include "report/sections/page.hpp"

namespace memstat {

void write_process(const Snapshot& snapshot, const Page& page) {
  if (const auto& process = snapshot.process) {
    page.line("memstat report of {}, pid {} on {}", inert(process->program), process->pid,
              inert(process->host));
    if (!process->jvm.empty()) page.line("  JVM: {}", inert(process->jvm));
    page.line("  Dump {} ({}) at {}, {} after the start", process->dump_number, name_of(process->trigger),
              format_utc(unix_time_ns(*process)), format_duration(process->time_ns));
  } else {
    page.line("memstat report");
  }

  if (snapshot.total_malloc && snapshot.total_malloc->peak_bytes) {
    page.line("  Peak of all malloc: {}", page.amount(*snapshot.total_malloc->peak_bytes));
  }
  if (snapshot.peak_error_bytes > 0) {
    page.line("  Malloc peaks are within {} of the truth", format_size(snapshot.peak_error_bytes));
  }
  if (snapshot.incomplete) page.line("  Incomplete: some memory is missing from these figures");
  for (const Note& note : snapshot.notes) {
    page.line("  Note on {}: {}", inert(note.feature), inert(note.reason));
  }
}

}  // namespace memstat
