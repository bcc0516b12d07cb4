#include "analyzer/read/nmt_addresses.hpp"

#include <algorithm>
#include <charconv>

#include "analyzer/read/nmt_cursor.hpp"
#include "analyzer/read/nmt_names.hpp"
#include "report/strings.hpp"

namespace memstat {
namespace {

constexpr std::size_t kAddressDigits = 16;
constexpr std::size_t kMaxNameSize = 256;
constexpr std::size_t kMaxWrappedSymbolSize = 2048;
constexpr std::string_view kIn = " in ";
constexpr std::string_view kBuildId = " (build id ";

// Appends the digits at the start of `text` to `value`, and gives their number.
std::size_t append_hex(std::string_view text, std::uint64_t& value) {
  std::uint64_t digits = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), digits, 16);
  if (error != std::errc()) return 0;
  const std::size_t count = end - text.data();
  value = count < kAddressDigits ? value << (4 * count) | digits : digits;
  return count;
}

std::optional<std::uint64_t> take_address(Tokens& tokens) {
  if (!tokens.take("0x")) return std::nullopt;
  std::uint64_t value = 0;
  std::size_t count = 0;
  do {
    const std::size_t more = append_hex(tokens.rest(), value);
    tokens.advance(more);
    count += more;
  } while (count < kAddressDigits && tokens.skip_break());
  return count > 0 ? std::optional(value) : std::nullopt;
}

// The part of a frame's line that can belong to it. A report on a single line has the next item right there.
std::string_view frame_text(std::string_view text) {
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char character = text[index];
    if (character == '\n' || character == '\r' || (character == '[' && text.substr(index, 3) == "[0x")) {
      return text.substr(0, index);
    }
  }
  return text;
}

// Takes a symbol up to its "+0x", on whichever line that is. Empty where the next item comes first.
std::string take_wrapped_symbol(Tokens& tokens) {
  std::string symbol;
  for (Tokens next = tokens; symbol.size() < kMaxWrappedSymbolSize && !next.rest().empty();) {
    const char character = next.peek();
    if (Tokens offset = next; character == '+' && !Tokens(next).take("+[") && offset.take("+0x")) {
      tokens = offset;
      return symbol;
    }
    if (character == '[' && Tokens(next).take("[0x")) break;
    if (character == '(' && (Tokens(next).take("(malloc=") || Tokens(next).take("(reserved="))) break;
    if (next.skip_break()) {
      if (symbol.ends_with(',') && next.peek() != ' ') symbol += ' ';
    } else {
      symbol += character;
      next.advance();
    }
  }
  return {};
}

std::string take_word(Tokens& tokens, std::size_t start) {
  tokens.advance(start);
  const std::string_view line = frame_text(tokens.rest());
  const std::string_view word = line.substr(0, line.find_first_of(" \t\")"));
  tokens.advance(word.size());
  return std::string(word);
}

}  // namespace

std::optional<Frame> take_frame(Tokens& tokens) {
  Tokens next = tokens;
  const std::optional<std::uint64_t> address = next.take("[") ? take_address(next) : std::nullopt;
  if (!address || !next.take("]")) return std::nullopt;

  Frame frame{.address = *address};
  std::string wrapped;
  std::string_view symbol;
  const std::string_view line = frame_text(next.rest());
  if (const std::size_t plus = line.find("+0x"); plus != std::string_view::npos) {
    symbol = line.substr(0, plus);
    next.advance(plus + 3);
  } else if (!next.rest().starts_with("\n[")) {
    symbol = wrapped = take_wrapped_symbol(next);
  }
  if (!symbol.empty()) {
    // Without a symbol, memstat gives the offset in the library: " in libz.so.1+0x2040 (build id 1f95)".
    const bool in_library = symbol.starts_with(kIn);
    (in_library ? frame.library : frame.function) = trim(symbol.substr(in_library ? kIn.size() : 0));
    next.advance(append_hex(next.rest(), frame.offset));
  }
  if (next.rest().starts_with(kIn)) {
    frame.library = take_word(next, kIn.size());
  } else if (next.rest().starts_with(kBuildId)) {
    frame.build_id = take_word(next, kBuildId.size());
  }
  tokens = next;
  return frame;
}

std::optional<MapLine> take_map_line(Tokens& tokens) {
  Tokens next = tokens;
  const std::optional<std::uint64_t> start = next.take("[") ? take_address(next) : std::nullopt;
  const std::optional<std::uint64_t> end = start && next.take("-") ? take_address(next) : std::nullopt;
  if (!start || !end) return std::nullopt;

  Cursor cursor(next, {}, Moment::now);
  MapLine line{.range = {*start, *end}};
  cursor.expect("]");
  line.reserved = cursor.take("reserved");
  line.committed = cursor.take("and committed") || cursor.take("committed");
  // ZGC's backing file, which has offsets where the others have addresses.
  if (!line.reserved && !line.committed) cursor.expect("allocated");
  cursor.plain_amount();
  if (!cursor.ok()) return std::nullopt;
  const bool is_named = cursor.take("for");
  tokens.advance(tokens.rest().size() - cursor.rest().size());
  if (!is_named) return line;

  // The name ends at "from" where frames follow, and otherwise with its line.
  std::string name;
  for (next = tokens; name.size() < kMaxNameSize && !next.rest().empty();) {
    if (!name.empty() && !is_letter(name.back()) && Tokens(next).take("from")) {
      line.category = label_name(name);
      return line;
    }
    if (next.peek() == '[' || next.peek() == '"') break;
    const bool at_break = next.skip_break();
    name += at_break ? '\n' : next.peek();
    if (!at_break) next.advance();
  }
  line.category = label_name(std::string_view(name).substr(0, name.find('\n')));
  return line;
}

}  // namespace memstat
