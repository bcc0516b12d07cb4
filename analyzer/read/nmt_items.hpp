// The items that a report's text is made of. Each is known by its own words, wherever in a line it stands.
#pragma once

#include <optional>
#include <string_view>

#include "analyzer/read/nmt_cursor.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// Fills a category from the lines under its head. Each function takes a cursor just past an opening
// parenthesis.
class SubLines {
 public:
  // False where the text is no sub-line of this category. A flawed one changes nothing.
  bool read(Cursor& cursor, Category& category);
  // After "(  Metadata:   )", the next "(reserved=" is not a category's head.
  bool awaits_space() const { return block_ != nullptr && !block_has_space_; }

 private:
  bool read_metaspace(Cursor& cursor, Category& category);

  std::optional<MetaspaceUsage> Category::*block_ = nullptr;
  bool block_has_space_ = false;
};

// Reads the line that closes a call site. Its category is empty where the line names none.
std::optional<Site> read_site_amounts(Cursor& cursor);

// A line of the virtual memory map.
struct MapLine {
  AddressRange range;
  bool reserved = false;
  bool committed = false;
  std::string_view category;
};
std::optional<MapLine> take_map_line(std::string_view& text);

// What a logger puts before each line of a report, as learnt from its Total line.
class LinePrefix {
 public:
  LinePrefix() = default;
  explicit LinePrefix(std::string_view before_total);

  // The category that a head line names, given the text before its parenthesis.
  std::string_view category_name(std::string_view before) const;

 private:
  bool is_empty_ = false;
  // Where a line has lost its dash and its indentation, only their number tells these from the name.
  int last_words_ = 0;
};

}  // namespace memstat
