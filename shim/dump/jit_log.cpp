#include "shim/dump/jit_log.hpp"

#include <fmt/core.h>

#include "report/sections/page.hpp"
#include "shim/hotspot/jit/compilations.hpp"
#include "shim/hotspot/jit/watch.hpp"
#include "shim/runtime/config.hpp"
#include "shim/runtime/log.hpp"

namespace memstat::dump {

void print_finished_compilations() {
  const hotspot::jit::Unprinted unprinted = hotspot::jit::take_unprinted();
  std::string text;
  for (const Compilation& one : unprinted.compilations) {
    text += fmt::format("memstat: compiled: {} id={} tier={} peak={} duration={} {}{}\n", one.compiler,
                        one.compile_id, one.tier,
                        format_in_scale(one.peak_arena_bytes, config().settings.scale_bytes),
                        format_duration(one.duration_ns), inert(one.method), one.osr ? " (OSR)" : "");
  }
  if (!text.empty()) print(text);
  if (unprinted.dropped != 0) {
    log(LogLevel::warn,
        fmt::format("{} compilations ended faster than they could be printed", unprinted.dropped));
  }
}

void print_compilation_table() {
  Snapshot snapshot;
  hotspot::jit::add_figures(snapshot);
  for (const Note& note : snapshot.notes) {
    log(LogLevel::warn, note.reason);
  }
  std::string text;
  const Sink sink = [&](std::string_view piece) { text += piece; };
  write_jit(snapshot, Page(sink, config().settings.scale_bytes));
  print(text);
}

}  // namespace memstat::dump
