// The items in parentheses. Each is known by its own words, wherever in a line it stands.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/read/nmt_cursor.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// Fills a category from the lines under its head. Each function takes a cursor just past an opening
// parenthesis.
class SubLines {
 public:
  // False where the text is no sub-line of this category. A flawed one changes nothing. `in_prose`: it
  // follows some words on its line.
  bool read(Cursor& cursor, Category& category, bool in_prose);
  // After "(  Metadata:   )", the next "(reserved=" is not a category's head.
  bool awaits_space() const { return block_ != nullptr && !seen_.contains(block_line("reserved")); }

  // Such as "two stack lines". They come from another JVM, or from a category whose head was lost.
  const std::vector<std::string>& repeated() const { return repeated_; }
  // Such as "Metadata used". No sum would miss it.
  std::optional<std::string> missing() const;

 private:
  template <class Value>
  bool keep(const Cursor& cursor, const std::string& kind, Value& member, const Value& value);
  bool read_threads(Cursor& cursor, Category& category, bool in_prose);
  bool read_class_counts(Cursor& cursor, Category& category);
  bool read_metaspace(Cursor& cursor, Category& category);
  std::string block_line(std::string_view line) const;

  std::optional<MetaspaceUsage> Category::*block_ = nullptr;
  std::set<std::string> seen_;
  std::vector<std::string> repeated_;
};

// Reads the line that closes a call site. Its category is empty where the line names none.
std::optional<Site> read_site_amounts(Cursor& cursor);

}  // namespace memstat
