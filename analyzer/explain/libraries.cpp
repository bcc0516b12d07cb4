#include "analyzer/explain/libraries.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "report/enum_names.hpp"

namespace memstat::explanation {

// The text of libraries.toml.
extern const char* const kLibrariesToml;

namespace {

using Words = std::vector<std::string>;

struct Row {
  std::vector<Memory> memory;
  Words frames;
  Words native;
  Library library;
};

struct Table {
  Words packages;
  Words shaded;
  std::vector<Row> rows;
};

// Takes each key out of the table, so that a misspelt one is left over.
class Fields {
 public:
  explicit Fields(toml::table table) : table_(std::move(table)) {}

  std::string text(std::string_view key) {
    std::string value = table_[key].value_or("");
    table_.erase(key);
    return value;
  }

  Words words(std::string_view key) {
    Words values;
    if (const toml::array* array = table_[key].as_array()) {
      for (const toml::node& value : *array) {
        values.emplace_back(value.value_or(""));
      }
      table_.erase(key);
    }
    return values;
  }

  void finish() const {
    if (!table_.empty())
      throw std::logic_error("libraries.toml: bad key " + std::string(table_.cbegin()->first));
  }

 private:
  toml::table table_;
};

template <class Enum>
Enum checked_enum(const std::string& name) {
  const Enum value = enum_named<Enum>(name);
  if (name_of(value) != name) throw std::logic_error("libraries.toml: bad value " + name);
  return value;
}

Row read_row(Fields fields) {
  Row row{.frames = fields.words("frames"),
          .native = fields.words("native"),
          .library = {.name = fields.text("name"),
                      .object = fields.text("object"),
                      .leak = fields.text("leak"),
                      .leak_without_jvm = fields.text("leak_without_jvm"),
                      .bound = fields.text("bound"),
                      .waits = fields.text("waits"),
                      .collection = checked_enum<Collection>(fields.text("collection")),
                      .blame = checked_enum<Blame>(fields.text("blame"))}};
  for (const std::string& name : fields.words("memory")) {
    row.memory.push_back(checked_enum<Memory>(name));
  }
  fields.finish();
  return row;
}

Table read_table() {
  const toml::table document = toml::parse(std::string_view(kLibrariesToml));
  Fields fields(document);
  Table table{.packages = fields.words("packages"), .shaded = fields.words("shaded")};
  for (const toml::node& row : *document["library"].as_array()) {
    table.rows.push_back(read_row(Fields(*row.as_table())));
  }
  return table;
}

const Table& table() {
  static const Table known = read_table();
  return known;
}

bool has_any(std::string_view text, const Words& words) {
  return std::ranges::any_of(
      words, [&](const std::string& word) { return text.find(word) != std::string_view::npos; });
}

bool matches(const Row& row, Memory memory, std::string_view native, std::span<const std::string> frames) {
  if (!row.memory.empty() && std::ranges::find(row.memory, memory) == row.memory.end()) return false;
  return (row.frames.empty() && row.native.empty()) || has_any(native, row.native) ||
         std::ranges::any_of(frames, [&](const std::string& frame) { return has_any(frame, row.frames); });
}

template <class... Member>
void fill_in(Library& library, const Library& from, Member Library::*... members) {
  ((library.*members == Member() ? void(library.*members = from.*members) : void()), ...);
}

}  // namespace

Library look_up_library(Memory memory, std::string_view native, std::span<const std::string> frames) {
  Library library;
  for (const Row& row : table().rows) {
    if (!matches(row, memory, native, frames)) continue;
    fill_in(library, row.library, &Library::name, &Library::object, &Library::leak,
            &Library::leak_without_jvm, &Library::bound, &Library::waits, &Library::collection,
            &Library::blame);
  }
  return library;
}

bool is_library_frame(std::string_view frame) {
  return has_any(frame, table().shaded) ||
         std::ranges::any_of(table().packages,
                             [&](const std::string& prefix) { return frame.starts_with(prefix); });
}

}  // namespace memstat::explanation
