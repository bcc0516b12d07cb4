// Compilations, compiler queues and heap regions.
#include <algorithm>
#include <map>
#include <span>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::size_t kCompilationsShown = 20;

void write_compilations(std::string_view title, std::span<const Compilation> compilations, const Page& page) {
  if (compilations.empty()) return;
  static constexpr std::string_view kRow = "  {:<8}  {:>12}{}  {:>7}  {:>4}  {:>8}  {:>8}  {}{}";
  bool running = compilations.front().arena_bytes.has_value();
  auto present = [&](std::string_view text) { return running ? fmt::format("  {:>12}", text) : ""; };

  page.heading(title);
  page.line(kRow, "compiler", "peak arena", present("now"), "id", "tier", "start", "duration", "method", "");
  for (const Compilation& one : compilations.first(std::min(compilations.size(), kCompilationsShown))) {
    page.line(kRow, inert(one.compiler), page.amount(one.peak_arena_bytes),
              present(page.amount(one.arena_bytes.value_or(0))), one.compile_id, one.tier,
              format_duration(one.start_ns), format_duration(one.duration_ns), inert(one.method),
              one.osr ? " (OSR)" : "");
  }
  page.left_out(compilations.size(), kCompilationsShown);
}

void write_totals(std::span<const CompilerTotals> compilers, const Page& page) {
  if (compilers.empty()) return;
  static constexpr std::string_view kRow = "  {:<8}  {:>12}  {:>8}  {:>14}  {:>12}";
  page.heading("compiler totals");
  page.line(kRow, "compiler", "compilations", "duration", "sum of peaks", "largest peak");
  for (const CompilerTotals& totals : compilers) {
    page.line(kRow, inert(totals.compiler), totals.compilations, format_duration(totals.duration_ns),
              page.amount(totals.sum_of_peaks_bytes), page.amount(totals.largest_peak_bytes));
  }
}

void write_queues(std::span<const CompilerQueue> queues, const Page& page) {
  if (queues.empty()) return;
  static constexpr std::string_view kRow =
      "  {:<8}  {:>7}  {:>5}  {:>5}  {:>7}  {:>7}  {:>8}  {:>9}  {:>11}  {:>13}{}";
  page.heading("compiler queues");
  page.line(kRow, "compiler", "threads", "size", "peak", "added", "removed", "added/s", "removed/s",
            "total added", "total removed", "");
  for (const CompilerQueue& queue : queues) {
    page.line(kRow, inert(queue.compiler), queue.compiler_threads, queue.queue_size, queue.peak_queue_size,
              queue.added, queue.removed, fmt::format("{:.1f}", queue.added_per_second),
              fmt::format("{:.1f}", queue.removed_per_second), queue.total_added, queue.total_removed,
              queue.estimated ? "  (estimated)" : "");
  }
}

void write_heap_regions(const Snapshot& snapshot, const Page& page) {
  if (snapshot.heap_regions.empty()) return;
  std::map<std::string_view, Blocks> states;
  for (const HeapRegion& region : snapshot.heap_regions) {
    Blocks& state = states[region.state];
    ++state.count;
    state.bytes += region.used_bytes;
  }

  static constexpr std::string_view kRow = "  {:>7}  {:>14}  {}";
  page.heading("heap regions");
  page.line(kRow, "regions", "used", "state");
  for (const auto& [name, state] : states) {
    page.line(kRow, state.count, page.amount(state.bytes), inert(name));
  }
  if (!snapshot.region_changes.empty()) {
    page.line("  The JSON dump holds the last {} changes of state", snapshot.region_changes.size());
  }
}

}  // namespace

void write_jit(const Snapshot& snapshot, const Page& page) {
  write_compilations("running compilations", snapshot.running_compilations, page);
  write_compilations("largest compilations", snapshot.compilations, page);
  write_totals(snapshot.compiler_totals, page);
  write_queues(snapshot.compiler_queues, page);
  write_heap_regions(snapshot, page);
}

}  // namespace memstat
