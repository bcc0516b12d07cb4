#include "report/printable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

namespace memstat {
namespace {

// glibc's decoders follow the host's locale, and iconv loads libraries; fmt's does neither.
using fmt::detail::for_each_codepoint;
using fmt::detail::invalid_code_point;

// C1 controls, line and paragraph separators, and the marks that reorder text.
bool is_unicode_control(std::uint32_t code) {
  return (code >= 0x80 && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return std::string(text);
  std::string result;
  for_each_codepoint(text, [&](std::uint32_t code, fmt::string_view bytes) {
    if (code == '\n') {
      result += "\\n";
    } else if (code == invalid_code_point || code < ' ' || code == 0x7f) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes[0]));
    } else if (is_unicode_control(code)) {
      result += fmt::format("\\u{:04x}", code);
    } else {
      result.append(bytes.data(), bytes.size());
    }
    return true;
  });
  return result;
}

std::string valid_utf8(std::string_view text) {
  std::string result;
  for_each_codepoint(text, [&](std::uint32_t code, fmt::string_view bytes) {
    result += code == invalid_code_point ? "\xef\xbf\xbd" : std::string_view(bytes.data(), bytes.size());
    return true;
  });
  return result;
}

}  // namespace memstat
