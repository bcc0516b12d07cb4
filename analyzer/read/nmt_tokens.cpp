#include "analyzer/read/nmt_tokens.hpp"

#include <algorithm>
#include <array>

namespace memstat {
namespace {

// More than this between two tokens is not layout. The bounds also keep the search linear.
constexpr int kMaxFillerPieces = 48;
constexpr std::size_t kMaxTagSize = 256;
constexpr std::size_t kMaxPrefixSize = 512;

constexpr auto is_blank = [](char character) { return character == ' ' || character == '\t'; };

// Whether it took anything.
bool take_run(std::string_view& text, auto belongs) {
  std::size_t size = 0;
  while (size < text.size() && belongs(text[size]))
    ++size;
  text.remove_prefix(size);
  return size > 0;
}

// A container runtime marks each piece of a line as partial or full.
bool starts_with_cri_tag(std::string_view text) {
  return text.starts_with("P ") || text.starts_with("F ");
}

// Emphasis, code quotes, links and table cells. Arrows, emoji and box drawing are all outside ASCII.
constexpr auto kIsMark = [] {
  std::array<bool, 256> marks{};
  for (const unsigned char mark : std::string_view("*_`~|\\[]{}")) {
    marks[mark] = true;
  }
  std::fill(marks.begin() + 0x80, marks.end(), true);
  return marks;
}();

}  // namespace

LinePrefix::LinePrefix(std::string_view example) {
  take_run(example, is_blank);
  if (example.size() <= kMaxPrefixSize) example_ = example;
}

std::size_t LinePrefix::size_in(std::string_view line) const {
  if (example_.empty()) return 0;
  std::string_view example = example_;
  std::string_view rest = line;
  std::size_t size = 0;
  take_run(rest, is_blank);
  while (!example.empty()) {
    // Further blanks belong to the line.
    if (example == " " && rest.starts_with(' ')) return line.size() - rest.size() + 1;
    if (take_run(example, is_blank)) {
      if (!take_run(rest, is_blank) && !rest.starts_with('\n')) return size;
      size = line.size() - rest.size();
    } else if (take_run(example, is_digit)) {
      if (!take_run(rest, is_digit)) return size;
    } else if (rest.starts_with(example[0]) || (starts_with_cri_tag(example) && starts_with_cri_tag(rest))) {
      example.remove_prefix(1);
      rest.remove_prefix(1);
    } else {
      return size;
    }
  }
  return line.size() - rest.size();
}

bool Tokens::skip_line_end() {
  if (!is_line_end(peek())) return false;
  advance(rest_.starts_with("\r\n") ? 2 : 1);
  advance(prefix_.size_in(rest_));
  return true;
}

bool Tokens::skip_break() {
  if (!skip_line_end()) return false;
  // A mail program quotes the lines that it has wrapped, too.
  while (peek() == '>')
    advance(peek(1) == ' ' ? 2 : 1);
  return true;
}

bool Tokens::skip_tag() {
  const char first = peek();
  if (first != '<' && first != '[' && first != '{' && first != ']') return false;
  const char last = first == '<' ? '>' : first == '[' ? ']' : first == '{' ? '}' : ')';
  Tokens next = *this;
  next.advance();
  next.skip_line_end();
  if (first == ']' && next.peek() != '(') return false;
  if (next.peek() == (first == ']' ? '(' : '/')) next.advance();
  next.skip_line_end();
  if (!is_letter(next.peek())) return false;
  for (std::size_t size = 0; size < kMaxTagSize && !next.rest_.empty(); ++size) {
    if (next.skip_line_end()) continue;
    const char character = next.peek();
    // Only HTML has attributes.
    if (character == '(' || character == '<' || (character == ' ' && first != '<')) break;
    next.advance();
    if (character != last) continue;
    *this = next;
    return true;
  }
  return false;
}

bool Tokens::skip_mark() {
  if (take_run(rest_, is_blank) || skip_tag()) return true;
  if (!kIsMark[static_cast<unsigned char>(peek())]) return false;
  advance();
  return true;
}

int Tokens::skip_filler() {
  int breaks = 0;
  for (int piece = 0; piece < kMaxFillerPieces && !is_digit(peek()); ++piece) {
    if (skip_break()) {
      ++breaks;
    } else if (!skip_mark()) {
      break;
    }
  }
  return breaks;
}

bool Tokens::take_past_filler(std::string_view words) {
  const std::string_view start = rest_;
  for (const char wanted : words) {
    if (wanted == ' ') continue;
    for (int piece = 0; to_lower(peek()) != wanted; ++piece) {
      if (is_letter(peek()) || piece == kMaxFillerPieces || !(skip_break() || skip_mark())) {
        rest_ = start;
        return false;
      }
    }
    advance();
  }
  return true;
}

bool Tokens::skip_to_more_digits() {
  Tokens next = *this;
  if (next.skip_filler() != 1) return false;
  std::string_view after = next.rest_;
  if (!take_run(after, is_digit)) return false;
  // A date, a time or an address starts a line of its own.
  if (after.size() > 1 && std::string_view("-:/.x").find(after[0]) != std::string_view::npos &&
      is_digit(after[1])) {
    return false;
  }
  *this = next;
  return true;
}

std::string Tokens::plain() const {
  std::string text;
  for (Tokens tokens = *this; !tokens.rest_.empty();) {
    if (tokens.skip_break()) {
      text += '\n';
    } else if (!tokens.skip_tag()) {
      text += tokens.peek();
      tokens.advance();
    }
  }
  return text;
}

}  // namespace memstat
