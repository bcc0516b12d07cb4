#include "analyzer/read/nmt_items.hpp"

#include <algorithm>
#include <cctype>

#include "report/strings.hpp"

namespace memstat {
namespace {

constexpr std::size_t kMaxNameSize = 256;

// A second line of a kind belongs to a category whose head was lost.
template <class Value>
bool keep_first(const Cursor& cursor, Value& member, const Value& value) {
  if (cursor.ok() && member == Value{}) member = value;
  return true;
}

template <class Value>
Value closed(Cursor& cursor, Value value) {
  cursor.expect(")");
  return value;
}

Blocks read_blocks(Cursor& cursor, std::string_view& label) {
  const Bytes now = cursor.plain_amount();
  label = cursor.label();
  Blocks blocks{.bytes = cursor.with_change(now)};
  cursor.finish_blocks(blocks);
  return blocks;
}

bool read_class_counts(Cursor& cursor, Category& category) {
  if (!category.classes) {
    return cursor.take("classes") &&
           keep_first(cursor, category.classes, {ClassCounts{closed(cursor, cursor.count())}});
  }
  if (!cursor.take("instance classes")) return false;
  keep_first(cursor, category.classes->instance, {cursor.count()});
  cursor.expect(", array classes");
  return keep_first(cursor, category.classes->array, {closed(cursor, cursor.count())});
}

bool is_name_character(char character) {
  const auto byte = static_cast<unsigned char>(character);
  return std::isalnum(byte) != 0 || byte >= 0x80 ||
         std::string_view("_.+/&'").find(character) != std::string_view::npos;
}

// The words at the end of `text` that could be a name.
struct Words {
  std::string_view text;
  // A dash or a wide gap comes before them.
  bool set_apart = false;
};

Words last_words(std::string_view text) {
  text = text.substr(text.size() - std::min(text.size(), kMaxNameSize));
  // A name may be in bold or in code quotes.
  text = text.substr(0, text.find_last_not_of(" \t*`") + 1);
  std::size_t start = text.size();
  for (; start > 0; --start) {
    const char character = text[start - 1];
    const bool joins = start > 1 && is_name_character(text[start - 2]) &&
                       (character == ' ' || (character == '-' && start < text.size() && text[start] != ' '));
    if (!joins && !is_name_character(character)) break;
  }
  const std::string_view before = text.substr(0, start);
  return {text.substr(start), before.ends_with('-') || before.ends_with("- ") || before.ends_with("  ") ||
                                  before.ends_with('\t')};
}

}  // namespace

bool SubLines::read_metaspace(Cursor& cursor, Category& category) {
  const bool metadata = cursor.take("Metadata");
  if (metadata || cursor.take("Class space")) {
    cursor.take(":");
    cursor.expect(")");
    block_ = metadata ? &Category::metadata : &Category::class_space;
    block_has_space_ = false;
    (category.*block_).emplace();
    return true;
  }
  if (block_ == nullptr) return false;
  MetaspaceUsage& usage = *(category.*block_);  // NOLINT(bugprone-unchecked-optional-access): set with block_
  if (cursor.take("used=")) return keep_first(cursor, usage.used_bytes, closed(cursor, cursor.amount()));
  if (cursor.take("free=")) return keep_first(cursor, usage.free_bytes, {closed(cursor, cursor.amount())});
  if (cursor.take("waste=")) {
    const Bytes now = cursor.plain_amount();
    cursor.skip_percentage();
    return keep_first(cursor, usage.waste_bytes, closed(cursor, cursor.with_change(now)));
  }
  if (block_has_space_ || !Cursor(cursor).take("reserved=")) return false;
  block_has_space_ = true;
  const Space space = closed(cursor, cursor.space());
  keep_first(cursor, usage.reserved_bytes, space.reserved_bytes);
  return keep_first(cursor, usage.committed_bytes, space.committed_bytes);
}

bool SubLines::read(Cursor& cursor, Category& category) {
  std::string_view label;
  if (cursor.take("malloc=")) return keep_first(cursor, category.malloc, read_blocks(cursor, label));
  if (cursor.take("arena=")) return keep_first(cursor, category.arena, read_blocks(cursor, label));
  if (cursor.take("mmap:")) return keep_first(cursor, category.mmap, closed(cursor, cursor.space()));
  if (cursor.take("tracking overhead=")) {
    return keep_first(cursor, category.tracking_overhead_bytes, closed(cursor, cursor.amount()));
  }
  // A program's own output can hold the remaining words, so they count only where NMT prints them.
  if (category.name == category::kThread) {
    if (cursor.take("stack:")) return keep_first(cursor, category.stack, closed(cursor, cursor.space()));
    return !category.threads && (cursor.take("threads") || cursor.take("thread")) &&
           keep_first(cursor, category.threads, {closed(cursor, cursor.count())});
  }
  return category.name == category::kClass &&
         (read_class_counts(cursor, category) || read_metaspace(cursor, category));
}

std::optional<Site> read_site_amounts(Cursor& cursor) {
  Site site;
  std::string_view label;
  if (cursor.take("malloc=")) {
    site.malloc = read_blocks(cursor, label);
  } else if (cursor.take("mmap:") || Cursor(cursor).take("reserved=")) {
    site.mmap = cursor.space();
    label = closed(cursor, cursor.label());
  } else {
    // From JDK 17, a diff's Thread sites have no words at all: "(1KB +1KB #23 +20)".
    Cursor trial = cursor;
    if (!trial.at_digit()) return std::nullopt;
    site.malloc = read_blocks(trial, label);
    if (!trial.ok()) return std::nullopt;
    cursor = trial;
    label = category::kThread;
  }
  site.category = label;
  return site;
}

std::optional<MapLine> take_map_line(std::string_view& text) {
  std::string_view rest = text.substr(1);
  const std::optional<std::uint64_t> start = take_hex(rest);
  if (!start || !rest.starts_with(" - ")) return std::nullopt;
  rest.remove_prefix(3);
  const std::optional<std::uint64_t> end = take_hex(rest);
  if (!end) return std::nullopt;

  Cursor cursor(rest, 0, Moment::now);
  MapLine line{.range = {*start, *end}};
  cursor.expect("]");
  line.reserved = cursor.take("reserved");
  line.committed = cursor.take("and committed") || cursor.take("committed");
  // ZGC's backing file, which has offsets where the others have addresses.
  if (!line.reserved && !line.committed) cursor.expect("allocated");
  cursor.plain_amount();
  if (!cursor.ok()) return std::nullopt;
  if (cursor.take("for")) {
    const std::string_view name = cursor.rest().substr(0, kMaxNameSize);
    line.category = trim(name.substr(0, std::min(name.find(" from"), name.find_first_of("\r\n[\""))));
  }
  text = cursor.rest();
  return line;
}

LinePrefix::LinePrefix(std::string_view before_total) : is_empty_(before_total.ends_with('\n')) {
  const std::string_view words = last_words(before_total).text;
  last_words_ = words.empty() ? 0 : 1 + static_cast<int>(std::ranges::count(words, ' '));
}

std::string_view LinePrefix::category_name(std::string_view before) const {
  before = before.substr(before.size() - std::min(before.size(), kMaxNameSize));
  // In a report as it was written, a name can hold anything.
  if (const std::size_t start = before.rfind('\n'); is_empty_ && start != std::string_view::npos) {
    const std::string_view line = before.substr(start + 1);
    if (line.starts_with('-') && !line.ends_with("* ") && !line.ends_with("` ")) return trim(line.substr(1));
  }
  auto [name, set_apart] = last_words(before);
  for (int word = 0; !set_apart && word < last_words_; ++word) {
    name.remove_prefix(name.find(' ') + 1);
  }
  return name;
}

}  // namespace memstat
