// Tells a report's words and numbers from what lies between them: blanks, line breaks, a logger's prefix on
// each line, and markup. None of that has a meaning in NMT's grammar.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace memstat {

constexpr bool is_digit(char character) {
  return character >= '0' && character <= '9';
}
constexpr bool is_line_end(char character) {
  return character == '\n' || character == '\r';
}
constexpr char to_lower(char character) {
  return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
}
constexpr bool is_letter(char character) {
  return to_lower(character) >= 'a' && to_lower(character) <= 'z';
}

// What a logger puts before each line, known from one example.
class LinePrefix {
 public:
  LinePrefix() = default;
  explicit LinePrefix(std::string_view example);

  // The size of the words at the start of `line` that are those of the example, but for their digits.
  std::size_t size_in(std::string_view line) const;

 private:
  std::string_view example_;
};

// A place in the text. It is cheap to copy, which is how a reader looks ahead.
class Tokens {
 public:
  Tokens(std::string_view text, LinePrefix prefix) : rest_(text), prefix_(prefix) {}

  std::string_view rest() const { return rest_; }
  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }
  void advance(std::size_t size = 1) { rest_.remove_prefix(size); }

  // `words` are in lower case, and match in any. Filler can stand before each character, since a terminal
  // wraps within words. Nothing is taken unless all is.
  bool take(std::string_view words) {
    // Nearly all attempts are settled by the first character, or the one after a blank.
    const char next = peek(peek() == ' ' ? 1 : 0);
    if (to_lower(next) != words[0] && is_token(next)) return false;
    if (!rest_.starts_with(words)) return take_past_filler(words);
    advance(words.size());
    return true;
  }
  // Gives the number of line breaks that it passed.
  int skip_filler();
  // One line break, with the next line's prefix.
  bool skip_break();
  // One tag of HTML, BBCode or Jira, or the address of a Markdown link.
  bool skip_tag();
  // Moves to the rest of a number that a line break has split, if that is what follows.
  bool skip_to_more_digits();

  // All the rest without its tags and prefixes, and with '\n' for each line break.
  std::string plain() const;

 private:
  static constexpr bool is_token(char next) {
    return is_letter(next) || is_digit(next) || next == '(' || next == ')' || next == '#' || next == ',';
  }
  bool take_past_filler(std::string_view words);
  bool skip_line_end();
  bool skip_mark();

  std::string_view rest_;
  LinePrefix prefix_;
};

}  // namespace memstat
