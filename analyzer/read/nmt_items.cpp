#include "analyzer/read/nmt_items.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace memstat {
namespace {

constexpr const char* kMetadata = "Metadata";
constexpr const char* kClassSpace = "Class space";

template <class Value>
Value closed(Cursor& cursor, Value value) {
  cursor.expect(")");
  return value;
}

Blocks read_blocks(Cursor& cursor, std::string& label) {
  const Bytes now = cursor.plain_amount();
  label = cursor.label();
  Blocks blocks{.bytes = cursor.with_change(now)};
  cursor.finish_blocks(blocks);
  return blocks;
}

}  // namespace

template <class Value>
bool SubLines::keep(const Cursor& cursor, const std::string& kind, Value& member, const Value& value) {
  if (!cursor.ok()) return true;
  if (seen_.insert(kind).second) {
    member = value;
  } else if (const std::string two = fmt::format("two {} lines", kind);
             member != value && std::ranges::find(repeated_, two) == repeated_.end()) {
    repeated_.push_back(two);
  }
  return true;
}

std::string SubLines::block_line(std::string_view line) const {
  return fmt::format("{} {}", block_ == &Category::metadata ? kMetadata : kClassSpace, line);
}

std::optional<std::string> SubLines::missing() const {
  for (const char* block : {kMetadata, kClassSpace}) {
    for (const char* line : {"reserved", "used", "waste"}) {
      std::string kind = fmt::format("{} {}", block, line);
      if (seen_.contains(block) && !seen_.contains(kind)) return kind;
    }
  }
  return std::nullopt;
}

bool SubLines::read_threads(Cursor& cursor, Category& category, bool in_prose) {
  if (!cursor.sees("thread #") && !cursor.sees("threads #")) return false;
  cursor.take("thread");
  cursor.take("s");
  const std::optional<Count> threads = closed(cursor, cursor.count());
  if (!in_prose) return keep(cursor, "thread", category.threads, threads);
  // Programs log "done (thread #7)" too, so this one gives way to any other.
  if (cursor.ok() && !category.threads) category.threads = threads;
  return true;
}

bool SubLines::read_class_counts(Cursor& cursor, Category& category) {
  ClassCounts counts;
  if (category.classes) counts = *category.classes;
  if (cursor.sees("classes #")) {
    cursor.take("classes");
    counts.total = closed(cursor, cursor.count());
    return keep(cursor, "classes", category.classes, {counts});
  }
  if (!category.classes || !cursor.take("instance classes")) return false;
  counts.instance = cursor.count();
  cursor.expect(", array classes");
  counts.array = closed(cursor, cursor.count());
  return keep(cursor, "instance classes", category.classes, {counts});
}

bool SubLines::read_metaspace(Cursor& cursor, Category& category) {
  const bool metadata = cursor.take("metadata)") || cursor.take("metadata:)");
  if (metadata || cursor.take("class space)") || cursor.take("class space:)")) {
    block_ = metadata ? &Category::metadata : &Category::class_space;
    if (seen_.insert(metadata ? kMetadata : kClassSpace).second) (category.*block_).emplace();
    return true;
  }
  if (block_ == nullptr) return false;
  MetaspaceUsage& usage = *(category.*block_);  // NOLINT(bugprone-unchecked-optional-access): set with block_
  if (cursor.take("used="))
    return keep(cursor, block_line("used"), usage.used_bytes, closed(cursor, cursor.amount()));
  if (cursor.take("free="))
    return keep(cursor, block_line("free"), usage.free_bytes, {closed(cursor, cursor.amount())});
  if (cursor.take("waste=")) {
    const Bytes now = cursor.plain_amount();
    cursor.skip_percentage();
    return keep(cursor, block_line("waste"), usage.waste_bytes, closed(cursor, cursor.with_change(now)));
  }
  if (!awaits_space() || !cursor.sees("reserved=")) return false;
  const Space space = closed(cursor, cursor.space());
  if (cursor.ok()) usage.committed_bytes = space.committed_bytes;
  return keep(cursor, block_line("reserved"), usage.reserved_bytes, space.reserved_bytes);
}

bool SubLines::read(Cursor& cursor, Category& category, bool in_prose) {
  std::string label;
  if (cursor.take("malloc=")) return keep(cursor, "malloc", category.malloc, read_blocks(cursor, label));
  if (cursor.take("arena=")) return keep(cursor, "arena", category.arena, read_blocks(cursor, label));
  if (cursor.take("mmap:")) return keep(cursor, "mmap", category.mmap, closed(cursor, cursor.space()));
  if (cursor.take("tracking overhead=")) {
    return keep(cursor, "tracking overhead", category.tracking_overhead_bytes,
                closed(cursor, cursor.amount()));
  }
  // A program's own output can hold the remaining words, so they count only where NMT prints them.
  if (category.name == category::kThread) {
    if (!cursor.sees("stack: reserved")) return read_threads(cursor, category, in_prose);
    cursor.take("stack:");
    return keep(cursor, "stack", category.stack, closed(cursor, cursor.space()));
  }
  return category.name == category::kClass &&
         (read_class_counts(cursor, category) || read_metaspace(cursor, category));
}

std::optional<Site> read_site_amounts(Cursor& cursor) {
  Site site;
  if (cursor.take("malloc=")) {
    site.malloc = read_blocks(cursor, site.category);
  } else if (cursor.take("mmap:") || cursor.sees("reserved=")) {
    site.mmap = cursor.space();
    site.category = closed(cursor, cursor.label());
  } else {
    // From JDK 17, a diff's Thread sites have no words at all: "(1KB +1KB #23 +20)".
    Cursor trial = cursor;
    if (!trial.at_digit()) return std::nullopt;
    site.malloc = read_blocks(trial, site.category);
    if (!trial.ok()) return std::nullopt;
    cursor = trial;
    site.category = category::kThread;
  }
  return site;
}

}  // namespace memstat
