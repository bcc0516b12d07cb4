#include "tests/support/reports.hpp"

#include <algorithm>

#include "report/json_writer.hpp"

namespace memstat::test {

std::string nmt_fixture_path(const std::string& name) {
  return source_dir() / "tests/fixtures/nmt" / name;
}

std::string nmt_fixture(const std::string& name) {
  return read_file(nmt_fixture_path(name));
}

std::string text_of(const Snapshot& snapshot, const TextStyle& style) {
  std::string text;
  write_text(snapshot, style, [&](std::string_view piece) { text += piece; });
  return text;
}

std::string json_of(const Snapshot& snapshot) {
  std::string text;
  write_json(snapshot, [&](std::string_view piece) { text += piece; });
  return text;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

void add_blocks(Snapshot& snapshot, const std::string& category, const std::string& function, Bytes bytes,
                Count count) {
  auto owner = std::ranges::find(snapshot.categories, category, &Category::name);
  if (owner == snapshot.categories.end())
    owner = snapshot.categories.insert(owner, Category{.name = category});
  for (Bytes* amount : {&owner->reserved_bytes, &owner->committed_bytes, &owner->malloc.bytes,
                        &snapshot.total.reserved_bytes, &snapshot.total.committed_bytes}) {
    *amount += bytes;
  }
  owner->malloc.count += count;
  owner->malloc.peak_bytes = std::max(owner->malloc.peak_bytes.value_or(0), owner->malloc.bytes);
  snapshot.sites.insert(
      snapshot.sites.begin(),
      {.category = category,
       .frames = {{.address = 0x7f0000001000, .function = function, .library = "libapp.so"}},
       .malloc = Blocks{bytes, count}});
}

}  // namespace memstat::test
