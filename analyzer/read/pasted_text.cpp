#include "analyzer/read/pasted_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>

namespace memstat {
namespace {

// A sequence of `size` bytes that stands for one character, or for none.
struct Escape {
  std::size_t size = 0;
  std::optional<char> meaning;
};

struct Spelling {
  std::string_view text;
  std::optional<char> meaning;
};

constexpr auto kSpellings = std::to_array<Spelling>({
    // String literals and Markdown.
    {"\\n", '\r'},
    {"\\r", '\r'},
    {"\\t", '\t'},
    {"\\\"", '"'},
    {"\\-", '-'},
    {"\\#", '#'},
    {"\\+", '+'},
    {"\\(", '('},
    {"\\)", ')'},
    {"\\[", '['},
    {"\\]", ']'},
    // Syslog. No count starts with a zero.
    {"#012", '\r'},
    {"#011", '\t'},
    // HTML.
    {"&nbsp;", ' '},
    {"&lt;", '<'},
    {"&gt;", '>'},
    {"&amp;", '&'},
    {"&quot;", '"'},
    {"<br>", '\r'},
    {"<br/>", '\r'},
    {"<br />", '\r'},
    // No-break and zero-width spaces, dashes and bullets.
    {"\u00a0", ' '},
    {"\u202f", ' '},
    {"\u200b", std::nullopt},
    {"\ufeff", std::nullopt},
    {"\u2013", '-'},
    {"\u2014", '-'},
    {"\u2212", '-'},
    {"\u2022", '-'},
});

constexpr auto kStartsEscape = [] {
  std::array<bool, 256> starts{};
  for (const Spelling& spelling : kSpellings) {
    starts[static_cast<unsigned char>(spelling.text[0])] = true;
  }
  starts['\x1b'] = true;
  return starts;
}();

// `text` is what follows the escape character, which took `size` bytes.
Escape colour_code(std::string_view text, std::size_t size) {
  if (text.starts_with("(B")) return {size + 2};
  if (!text.starts_with('[')) return {};
  const std::size_t end = text.substr(0, 64).find_first_not_of("0123456789;:?", 1);
  if (end == std::string_view::npos || text[end] < '@') return {};
  return {size + end + 1};
}

// A character given by its number, in `digits` between `before` and `after` other bytes.
Escape numbered(std::string_view digits, int base, std::size_t before, std::size_t after) {
  unsigned code = 0;
  const char* end = std::to_address(digits.end());
  if (digits.empty() || std::from_chars(&digits.front(), end, code, base).ptr != end) return {};
  const std::size_t size = before + digits.size() + after;
  if (code == '\n') return {size, '\r'};
  if (code == 0xa0) return {size, ' '};
  if (code < ' ' || code > '~') return {};
  return {size, static_cast<char>(code)};
}

Escape escape_at(std::string_view text) {
  for (std::string_view start : {"\x1b", "\\u001b", "\\u001B", "\\033", "#033"}) {
    if (text.starts_with(start)) return colour_code(text.substr(start.size()), start.size());
  }
  if (text.starts_with("\\u")) return numbered(text.substr(2, 4), 16, 2, 0);
  if (text.starts_with("&#")) {
    const std::size_t start = text.starts_with("&#x") ? 3 : 2;
    const std::size_t end = text.substr(0, 10).find(';');
    if (end == std::string_view::npos) return {};
    return numbered(text.substr(start, end - start), start == 3 ? 16 : 10, start, 1);
  }
  for (const Spelling& spelling : kSpellings) {
    if (text[0] == spelling.text[0] && text.starts_with(spelling.text)) {
      return {spelling.text.size(), spelling.meaning};
    }
  }
  return {};
}

}  // namespace

void clean_pasted_text(std::string& text) {
  char* to = text.data();
  for (std::string_view rest = text; !rest.empty();) {
    const auto* plain_end =
        std::ranges::find_if(rest, [](unsigned char byte) { return kStartsEscape[byte]; });
    const std::size_t plain_size = plain_end - rest.data();
    if (to != rest.data()) std::memmove(to, rest.data(), plain_size);
    to += plain_size;
    rest.remove_prefix(plain_size);
    if (rest.empty()) break;
    Escape escape = escape_at(rest);
    if (escape.size == 0) escape = {1, rest[0]};
    if (escape.meaning) *to++ = *escape.meaning;
    rest.remove_prefix(escape.size);
  }
  text.resize(to - text.data());
}

}  // namespace memstat
