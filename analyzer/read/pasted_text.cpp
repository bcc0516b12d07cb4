#include "analyzer/read/pasted_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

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
    {"\\=", '='},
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
    {"&ndash;", '-'},
    {"&mdash;", '-'},
    {"&minus;", '-'},
    {"&plus;", '+'},
    {"&equals;", '='},
    {"&num;", '#'},
    {"&lpar;", '('},
    {"&rpar;", ')'},
    {"&ensp;", ' '},
    {"&emsp;", ' '},
    {"&thinsp;", ' '},
});

// Characters that word processors put in the place of plain ones.
struct Lookalikes {
  unsigned first;
  unsigned last;
  std::optional<char> meaning;
};

constexpr auto kLookalikes = std::to_array<Lookalikes>({
    {'\n', '\n', '\r'},
    {'\r', '\r', '\r'},
    {'\t', '\t', '\t'},
    {0xa0, 0xa0, ' '},
    {0xad, 0xad, std::nullopt},
    {0x2000, 0x200a, ' '},
    {0x200b, 0x200f, std::nullopt},
    {0x2010, 0x2015, '-'},
    {0x2022, 0x2022, '-'},
    {0x2028, 0x2029, '\r'},
    {0x202f, 0x202f, ' '},
    {0x2060, 0x2060, std::nullopt},
    {0x2212, 0x2212, '-'},
    {0x3000, 0x3000, ' '},
    {0xfeff, 0xfeff, std::nullopt},
});

constexpr auto kStartsEscape = [] {
  std::array<bool, 256> starts{};
  for (const Spelling& spelling : kSpellings) {
    starts[static_cast<unsigned char>(spelling.text[0])] = true;
  }
  // The escape character, and the first bytes of the lookalikes in UTF-8.
  for (const int byte : {0x1b, 0xc2, 0xe2, 0xe3, 0xef}) {
    starts[byte] = true;
  }
  return starts;
}();

// A character that took `size` bytes.
Escape character(unsigned code, std::size_t size) {
  constexpr unsigned kFullWidthOffset = 0xfee0;
  if (code > ' ' + kFullWidthOffset && code <= '~' + kFullWidthOffset) code -= kFullWidthOffset;
  if (code >= ' ' && code <= '~') return {size, static_cast<char>(code)};
  for (const auto& [first, last, meaning] : kLookalikes) {
    if (code >= first && code <= last) return {size, meaning};
  }
  return {};
}

Escape utf8_character(std::string_view text) {
  const std::size_t size = text[0] == '\xc2' ? 2 : 3;
  unsigned code = text[0] & 0x0f;
  for (std::size_t index = 1; index < size; ++index) {
    if (index == text.size() || (text[index] & 0xc0) != 0x80) return {};
    code = code << 6 | (text[index] & 0x3f);
  }
  return character(code, size);
}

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
  return character(code, before + digits.size() + after);
}

Escape escape_at(std::string_view text) {
  if ((text[0] & 0x80) != 0) return utf8_character(text);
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

// A mail's source. A line that was joined is followed by an empty one, so that later lines keep their
// numbers.
std::string from_quoted_printable(std::string_view text) {
  std::string decoded;
  std::size_t joined_lines = 0;
  while (!text.empty()) {
    unsigned byte = 0;
    const char* start = text.data();
    if (text.starts_with("=\n") || text.starts_with("=\r\n")) {
      ++joined_lines;
      text.remove_prefix(text.find('\n') + 1);
    } else if (text[0] == '=' && text.size() > 2 &&
               std::from_chars(start + 1, start + 3, byte, 16).ptr == start + 3) {
      decoded += static_cast<char>(byte);
      text.remove_prefix(3);
    } else {
      decoded.append(text[0] == '\n' ? 1 + std::exchange(joined_lines, 0) : 1, text[0]);
      text.remove_prefix(1);
    }
  }
  return decoded;
}

}  // namespace

void clean_pasted_text(std::string& text) {
  constexpr std::string_view kMark = "committed=3D";
  if (memmem(text.data(), text.size(), kMark.data(), kMark.size()) != nullptr)
    text = from_quoted_printable(text);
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
