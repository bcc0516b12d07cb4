// Text handling for hooks, where libc's is out of bounds: it allocates, or takes the locale's lock.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

namespace memstat::os {

// What does not fit is dropped.
template <std::size_t Capacity>
class FixedText {
 public:
  FixedText() { buffer_[0] = '\0'; }
  explicit FixedText(std::string_view text) { add(text); }

  FixedText& add(std::string_view text) {
    size_ += text.copy(buffer_.data() + size_, Capacity - size_);
    buffer_[size_] = '\0';
    return *this;
  }
  FixedText& add(char letter) { return add({&letter, 1}); }
  FixedText& add_hex(std::uint64_t value, int least_digits = 1) {
    for (int digit = std::max(least_digits, static_cast<int>(std::bit_width(value) + 3) / 4); digit-- > 0;) {
      add("0123456789abcdef"[(value >> (digit * 4)) & 15]);
    }
    return *this;
  }

  std::string_view view() const { return {buffer_.data(), size_}; }
  const char* c_str() const { return buffer_.data(); }

 private:
  std::array<char, Capacity + 1> buffer_;
  std::size_t size_ = 0;
};

constexpr bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

constexpr bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

constexpr bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

constexpr std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// `*` stands for any text and `?` for one byte. The whole text must match.
constexpr bool matches_pattern(std::string_view pattern, std::string_view text) {
  std::size_t in_pattern = 0;
  std::size_t star = std::string_view::npos;
  std::size_t text_at_star = 0;
  for (std::size_t in_text = 0; in_text < text.size();) {
    if (in_pattern < pattern.size() && pattern[in_pattern] == '*') {
      star = ++in_pattern;
      text_at_star = in_text;
    } else if (in_pattern < pattern.size() &&
               (pattern[in_pattern] == '?' || pattern[in_pattern] == text[in_text])) {
      ++in_pattern;
      ++in_text;
    } else if (star == std::string_view::npos) {
      return false;
    } else {
      in_pattern = star;
      in_text = ++text_at_star;
    }
  }
  return pattern.find_first_not_of('*', in_pattern) == std::string_view::npos;
}

}  // namespace memstat::os
