#include "analyzer/compare/measure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare/comparison.hpp"
#include "analyzer/read/completeness.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

void require_parts(const Category& category, const Snapshot& snapshot) {
  if (!has_all_parts(category, snapshot.unit_bytes)) {
    throw Unmeasurable(fmt::format("lacks some of the lines under {}", category.name));
  }
}

Bytes bytes_of(const auto& amounts, Measure measure) {
  return measure == Measure::reserved ? amounts.reserved_bytes : amounts.committed_bytes;
}

Bytes volatile_bytes(const Category& category, Measure measure) {
  switch (volatile_part(category.name)) {
    case VolatilePart::arenas:
      return category.arena.bytes;
    case VolatilePart::mappings:
      return bytes_of(category.mmap, measure);
    case VolatilePart::all:
      return bytes_of(category, measure);
    default:
      return 0;
  }
}

Count blocks_of(const Category& category, const Snapshot& snapshot) {
  require_parts(category, snapshot);
  if (category.malloc.bytes > 0 && category.malloc.count == 0) {
    throw Unmeasurable(fmt::format("has no block count for {}", category.name));
  }
  return category.malloc.count;
}

Count threads_of(const Snapshot& snapshot) {
  for (const Category& category : snapshot.categories) {
    if (category.threads) return *category.threads;
  }
  throw Unmeasurable("has no thread count");
}

Bytes peak_of(const Category& category, const Snapshot& snapshot) {
  require_parts(category, snapshot);
  const auto part = [&](std::string_view kind, Bytes now, const std::optional<Bytes>& peak) {
    if (!peak && now > 0) {
      throw Unmeasurable(fmt::format(
          "has no {} peak for {}{}", kind, category.name,
          snapshot.source == Source::nmt ? " (NMT has all peaks from JDK 21, and none in a diff)" : ""));
    }
    return std::max(now, peak.value_or(0));
  };
  return part("malloc", category.malloc.bytes, category.malloc.peak_bytes) +
         part("arena", category.arena.bytes, category.arena.peak_bytes) +
         part("mmap", category.mmap.committed_bytes, category.mmap.peak_bytes) +
         part("stack", category.stack.committed_bytes, category.stack.peak_bytes) +
         category.tracking_overhead_bytes;
}

}  // namespace

VolatilePart volatile_part(std::string_view category) {
  // The collector sizes the heap, and its tables with it. Chunks wait in a pool until a timer frees them, and
  // memstat's own tables keep the size of the busiest moment.
  if (category == category::kJavaHeap || category == category::kArenaChunk || category == category::kMemstat)
    return VolatilePart::all;
  if (category == category::kGc) return VolatilePart::mappings;
  // These hold whatever is being compiled. JDK 8 files part of that under Thread.
  return category == category::kCompiler || category == category::kThread ? VolatilePart::arenas
                                                                          : VolatilePart::none;
}

std::string describe_volatile(std::string_view category, Measure measure) {
  if (measure == Measure::threads) return "";
  if (category == kTotal) {
    return is_in_bytes(measure)
               ? "Java Heap, GC's mappings, Arena Chunk, Memstat and the arenas of Compiler and Thread"
               : "Arena Chunk and Memstat";
  }
  if (!is_in_bytes(measure)) return "";
  const VolatilePart part = volatile_part(category);
  return part == VolatilePart::arenas ? "its arenas" : part == VolatilePart::mappings ? "its mappings" : "";
}

std::int64_t measure_of(const Snapshot& snapshot, std::string_view category, Measure measure, bool steady) {
  if (measure == Measure::threads) return threads_of(snapshot);
  if (measure == Measure::blocks && snapshot.unit_bytes > kKB) {
    throw Unmeasurable(fmt::format("omits the blocks of what is under 1{}", scale_name(snapshot.unit_bytes)));
  }
  const bool total = category == kTotal;
  std::int64_t amount = total && is_in_bytes(measure) ? bytes_of(snapshot.total, measure) : 0;
  for (const Category& one : snapshot.categories) {
    if (!total && one.name != category) continue;
    if (measure == Measure::blocks) {
      if (!steady || volatile_part(one.name) != VolatilePart::all) amount += blocks_of(one, snapshot);
      continue;
    }
    if (!total) amount += bytes_of(one, measure);
    if (steady) amount -= volatile_bytes(one, measure);
  }
  return std::max<std::int64_t>(amount, 0);
}

Bytes peak_of(const Snapshot& snapshot, std::string_view category) {
  const bool total = category == kTotal;
  if (total && snapshot.total.peak_bytes) return *snapshot.total.peak_bytes;
  if (total && snapshot.total_malloc && snapshot.total_malloc->peak_bytes && snapshot.total_mmap &&
      snapshot.total_mmap->peak_bytes) {
    return *snapshot.total_malloc->peak_bytes + *snapshot.total_mmap->peak_bytes;
  }
  // A report that lists a category for the sake of its past peak has peaks for mappings too. In any other, an
  // absent category may have had any peak.
  const bool lists_past_peaks =
      snapshot.source == Source::memstat || std::ranges::any_of(snapshot.categories, [](const Category& one) {
        return one.mmap.peak_bytes.has_value();
      });
  Bytes peak_bytes = 0;
  bool found = false;
  for (const Category& one : snapshot.categories) {
    if (!total && one.name != category) continue;
    found = true;
    peak_bytes += peak_of(one, snapshot);
  }
  if (!found && !lists_past_peaks) throw Unmeasurable(fmt::format("has no peak for {}", category));
  return peak_bytes;
}

Bytes largest_compilation_bytes(const Snapshot& snapshot) {
  if (!has_compiler_statistics(snapshot)) {
    throw Unmeasurable("lists no compilations, which takes a memstat dump of a JVM with MEMSTAT_JIT on");
  }
  Bytes largest = 0;
  for (const auto* list : {&snapshot.compilations, &snapshot.running_compilations}) {
    for (const Compilation& compilation : *list) {
      largest = std::max(largest, compilation.peak_arena_bytes);
    }
  }
  for (const CompilerTotals& totals : snapshot.compiler_totals) {
    largest = std::max(largest, totals.largest_peak_bytes);
  }
  return largest;
}

std::string format_amount(std::int64_t amount, Measure measure) {
  return is_in_bytes(measure) ? format_size(amount) : std::to_string(amount);
}

}  // namespace memstat
