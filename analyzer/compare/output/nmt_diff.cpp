// The JVM's summary.diff and detail.diff, as JDK 21 prints them.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare/output/writers.hpp"
#include "report/sections/page.hpp"

namespace memstat {
namespace {

constexpr int kIndent = 28;

std::string count(Count before, Count after) {
  return before == after ? fmt::format("#{}", after) : fmt::format("#{} {:+}", after, after - before);
}

class NmtDiff {
 public:
  NmtDiff(const Sink& sink, Bytes scale_bytes) : sink_(sink), page_(sink, scale_bytes) {}

  void write_summary(const Comparison& comparison) const {
    page_.line("\nNative Memory Tracking:\n");
    if (!page_.unit().empty()) page_.line("(Omitting categories weighting less than 1{})\n", page_.unit());
    page_.line("Total: {}\n", space(comparison.before.total, comparison.after.total));
    for (const CategoryChange& change : comparison.categories) {
      if (is_visible(change.before.reserved_bytes, change.after.reserved_bytes) ||
          is_visible(change.before.committed_bytes, change.after.committed_bytes)) {
        write_category(change.before, change.after);
      }
    }
  }

  void write_site(const SiteChange& site) const {
    const SiteUsage& before = site.before;
    const SiteUsage& after = site.after;
    if (!page_.is_visible(site.growth_bytes()) &&
        !page_.is_visible(after.reserved_bytes - before.reserved_bytes))
      return;
    sink_(site.stack);
    if (site.is_mapping) {
      page_.line("{:{}}(mmap: {} Type={})\n", "", kIndent + 1, space(before, after), inert(site.category));
    } else {
      page_.line("{:{}}(malloc={} type={}{}{})\n", "", kIndent + 1, page_.amount(after.committed_bytes),
                 inert(site.category), change(site.growth_bytes()), block_count(before.blocks, after.blocks));
    }
  }

 private:
  bool is_visible(Bytes before, Bytes after) const {
    return page_.is_visible(after) || page_.is_visible(after - before);
  }

  std::string change(Bytes bytes) const {
    return page_.is_visible(bytes) ? fmt::format(" {}{}", bytes > 0 ? "+" : "", page_.amount(bytes)) : "";
  }

  std::string amount(Bytes before, Bytes after) const { return page_.amount(after) + change(after - before); }

  std::string space(const auto& before, const auto& after) const {
    return fmt::format("reserved={}, committed={}", amount(before.reserved_bytes, after.reserved_bytes),
                       amount(before.committed_bytes, after.committed_bytes));
  }

  static std::string block_count(Count before, Count after) {
    return after > 0 ? " " + count(before, after) : "";
  }

  void sub_line(std::string_view text) const { page_.line("{:{}}({})", "", kIndent, text); }

  void write_blocks(std::string_view kind, const Blocks& before, const Blocks& after, bool counted) const {
    if (!is_visible(before.bytes, after.bytes)) return;
    sub_line(fmt::format("{}={}{}", kind, amount(before.bytes, after.bytes),
                         counted ? block_count(before.count, after.count) : ""));
  }

  // A figure that only the later report has is printed without a change.
  void write_counts(const Category& before, const Category& after) const {
    if (const auto& now = after.classes) {
      const ClassCounts then = before.classes.value_or(*now);
      sub_line("classes " + count(then.total, now->total));
      if (now->instance && now->array) {
        sub_line(fmt::format("  instance classes {}, array classes {}",
                             count(then.instance.value_or(*now->instance), *now->instance),
                             count(then.array.value_or(*now->array), *now->array)));
      }
    }
    if (after.threads) sub_line("thread " + count(before.threads.value_or(*after.threads), *after.threads));
  }

  void write_metaspace(std::string_view title, const std::optional<MetaspaceUsage>& before,
                       const std::optional<MetaspaceUsage>& after) const {
    if (!before || !after) return;
    page_.line("{:{}}: (  {})", "", kIndent - 1, title);
    sub_line("    " + space(*before, *after));
    sub_line("    used=" + amount(before->used_bytes, after->used_bytes));
    if (before->free_bytes && after->free_bytes)
      sub_line("    free=" + amount(*before->free_bytes, *after->free_bytes));
    const double share = static_cast<double>(after->waste_bytes) /
                         static_cast<double>(std::max<Bytes>(after->committed_bytes, 1));
    sub_line(fmt::format("    waste={} ={:.2f}%{}", page_.amount(after->waste_bytes), 100 * share,
                         change(after->waste_bytes - before->waste_bytes)));
  }

  void write_category(const Category& before, const Category& after) const {
    page_.line("-{:>26} ({})", inert(after.name), space(before, after));
    write_counts(before, after);
    if (is_visible(before.stack.reserved_bytes, after.stack.reserved_bytes))
      sub_line("stack: " + space(before.stack, after.stack));
    // The JVM's diff has no count for Arena Chunk, nor have its older summaries.
    write_blocks("malloc", before.malloc, after.malloc, after.name != category::kArenaChunk);
    if (is_visible(before.mmap.reserved_bytes, after.mmap.reserved_bytes))
      sub_line("mmap: " + space(before.mmap, after.mmap));
    write_blocks("arena", before.arena, after.arena, true);
    if (is_visible(before.tracking_overhead_bytes, after.tracking_overhead_bytes)) {
      sub_line("tracking overhead=" + amount(before.tracking_overhead_bytes, after.tracking_overhead_bytes));
    }
    write_metaspace("Metadata", before.metadata, after.metadata);
    write_metaspace("Class space", before.class_space, after.class_space);
    page_.line(" ");
  }

  const Sink& sink_;
  Page page_;
};

}  // namespace

void write_nmt_diff(const Comparison& comparison, const TextStyle& style, const Sink& sink) {
  const NmtDiff diff(sink, style.scale_bytes);
  diff.write_summary(comparison);
  if (style.level != Level::detail) return;
  for (const bool mappings : {false, true}) {
    for (const SiteChange& site : comparison.sites) {
      if (site.is_mapping == mappings) diff.write_site(site);
    }
  }
}

}  // namespace memstat
