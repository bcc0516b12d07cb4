// NMT's summary as JDK 21 prints it, trailing spaces included.
#include <fmt/format.h>

#include <algorithm>

#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr std::string_view kIndent = "                            ";

Bytes largest(const Blocks& blocks) {
  return std::max(blocks.bytes, blocks.peak_bytes.value_or(0));
}

Bytes largest(const Space& space) {
  return std::max({space.reserved_bytes, space.committed_bytes, space.peak_bytes.value_or(0)});
}

// A report's amounts are rounded, so there only the count can tell a past peak from the present one.
bool is_at_peak(const Blocks& blocks, const Snapshot& snapshot) {
  bool same_count = blocks.peak_count.value_or(blocks.count) == blocks.count;
  return blocks.peak_bytes <= blocks.bytes && (snapshot.unit_bytes == 1 || same_count);
}

void write_totals(const Snapshot& snapshot, const Page& page) {
  page.line("Total: {}",
            page.reserved_committed(snapshot.total.reserved_bytes, snapshot.total.committed_bytes));
  if (const auto& malloc = snapshot.total_malloc) {
    page.line("       malloc: {} #{}", page.amount(malloc->bytes), malloc->count);
  }
  if (const auto& mmap = snapshot.total_mmap) {
    page.line("       mmap:   {}", page.reserved_committed(mmap->reserved_bytes, mmap->committed_bytes));
  }
  page.line("");
}

void write_classes(const ClassCounts& classes, const Page& page) {
  page.line("{}(classes #{})", kIndent, classes.total);
  if (classes.instance && classes.array) {
    page.line("{}(  instance classes #{}, array classes #{})", kIndent, *classes.instance, *classes.array);
  }
}

void write_threads(const Category& category, const Page& page) {
  if (category.threads) page.line("{}(threads #{})", kIndent, *category.threads);
  const Space& stack = category.stack;
  if (largest(stack) == 0 && !category.threads) return;
  page.line("{}(stack: {}{})", kIndent, page.reserved_committed(stack.reserved_bytes, stack.committed_bytes),
            stack.peak_bytes ? ", peak=" + page.amount(*stack.peak_bytes) : "");
}

void write_mmap(const Space& mmap, const Page& page) {
  std::string peak;
  if (mmap.peak_bytes) {
    peak = *mmap.peak_bytes <= mmap.committed_bytes ? ", at peak" : ", peak=" + page.amount(*mmap.peak_bytes);
  }
  page.line("{}(mmap: {}{}) ", kIndent, page.reserved_committed(mmap.reserved_bytes, mmap.committed_bytes),
            peak);
}

void write_metaspace(std::string_view title, const MetaspaceUsage& usage, const Page& page) {
  page.line("{}(  {:<12})", kIndent, title);
  page.line("{}(    {})", kIndent, page.reserved_committed(usage.reserved_bytes, usage.committed_bytes));
  page.line("{}(    used={})", kIndent, page.amount(usage.used_bytes));
  if (usage.free_bytes) page.line("{}(    free={})", kIndent, page.amount(*usage.free_bytes));
  double share =
      static_cast<double>(usage.waste_bytes) / static_cast<double>(std::max<Bytes>(usage.committed_bytes, 1));
  page.line("{}(    waste={} ={:.2f}%)", kIndent, page.amount(usage.waste_bytes), 100 * share);
}

void write_category(const Category& category, const Snapshot& snapshot, const Page& page) {
  const Blocks& malloc = category.malloc;
  const Blocks& arena = category.arena;
  if (!page.is_visible(std::max({category.reserved_bytes, category.committed_bytes, largest(malloc),
                                 largest(arena), largest(category.mmap)}))) {
    return;
  }
  page.line("-{:>26} ({}{})", inert(category.name),
            page.reserved_committed(category.reserved_bytes, category.committed_bytes),
            category.readonly_bytes ? ", readonly=" + page.amount(*category.readonly_bytes) : "");
  if (category.classes) write_classes(*category.classes, page);
  write_threads(category, page);
  if (page.is_visible(largest(malloc))) {
    page.line("{}(malloc={}{}){} ", kIndent, page.amount(malloc.bytes), count_suffix(malloc),
              peak_suffix(malloc, snapshot, page));
  }
  if (page.is_visible(largest(category.mmap))) write_mmap(category.mmap, page);
  if (page.is_visible(largest(arena))) {
    page.line("{}(arena={} #{}){}", kIndent, page.amount(arena.bytes), arena.count,
              peak_suffix(arena, snapshot, page));
  }
  if (page.is_visible(category.tracking_overhead_bytes)) {
    page.line("{}(tracking overhead={})", kIndent, page.amount(category.tracking_overhead_bytes));
  }
  if (category.metadata) write_metaspace("Metadata:", *category.metadata, page);
  if (category.class_space) write_metaspace("Class space:", *category.class_space, page);
  page.line(" ");
}

}  // namespace

std::string count_suffix(const Blocks& blocks) {
  return blocks.count > 0 ? fmt::format(" #{}", blocks.count) : "";
}

std::string peak_suffix(const Blocks& blocks, const Snapshot& snapshot, const Page& page) {
  if (!blocks.peak_bytes) return "";
  if (is_at_peak(blocks, snapshot)) return " (at peak)";
  return fmt::format(" (peak={}{})", page.amount(*blocks.peak_bytes),
                     blocks.peak_count ? fmt::format(" #{}", *blocks.peak_count) : "");
}

void write_summary(const Snapshot& snapshot, const Page& page) {
  page.line("\nNative Memory Tracking:\n");
  if (!page.unit().empty()) page.line("(Omitting categories weighting less than 1{})\n", page.unit());
  write_totals(snapshot, page);
  for (const Category& category : snapshot.categories) {
    write_category(category, snapshot, page);
  }
}

}  // namespace memstat
