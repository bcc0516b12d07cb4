#include "analyzer/read/nmt_cursor.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

constexpr std::size_t kMaxLabelSize = 256;
constexpr std::string_view kIn = " in ";
constexpr std::string_view kBuildId = " (build id ";

bool digit_at(std::string_view text, std::size_t index) {
  return index < text.size() && text[index] >= '0' && text[index] <= '9';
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

std::string_view take_word(std::string_view& text, std::size_t start) {
  text.remove_prefix(start);
  const std::string_view word = text.substr(0, text.find_first_of(" \t\")"));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

void Cursor::fail(Flaw flaw) {
  if (ok()) flaw_ = flaw;
}

void Cursor::skip_blanks() {
  while (!rest_.empty() &&
         (rest_[0] == ' ' || rest_[0] == '\t' || (line_breaks_ && (rest_[0] == '\n' || rest_[0] == '\r')))) {
    rest_.remove_prefix(1);
  }
}

bool Cursor::take(std::string_view words) {
  if (!ok()) return false;
  const std::string_view start = rest_;
  skip_blanks();
  for (char character : words) {
    if (character == ' ') {
      skip_blanks();
    } else if (rest_.starts_with(character)) {
      rest_.remove_prefix(1);
    } else {
      rest_ = start;
      return false;
    }
  }
  return true;
}

void Cursor::expect(std::string_view words) {
  if (!take(words)) fail(Flaw::broken);
}

bool Cursor::at_digit() {
  skip_blanks();
  return digit_at(rest_, 0);
}

void Cursor::expect_more_text() {
  if (rest_.empty()) fail(Flaw::broken);
}

std::int64_t Cursor::number() {
  if (!at_digit()) fail(Flaw::broken);
  if (!ok()) return 0;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
  rest_.remove_prefix(end - rest_.data());
  if (error != std::errc() || value > kMaxAmount) fail(Flaw::too_large);
  if ((rest_.starts_with('.') || rest_.starts_with(',')) && digit_at(rest_, 1)) fail(Flaw::fraction);
  return ok() ? value : 0;
}

Bytes Cursor::unit() {
  for (Bytes unit_bytes : {kKB, kMB, kGB}) {
    if (rest_.starts_with(scale_name(unit_bytes))) {
      rest_.remove_prefix(2);
      return unit_bytes;
    }
  }
  if (rest_.starts_with('B')) {
    rest_.remove_prefix(1);
    return 1;
  }
  // Half a unit, or one set apart by a space, must not pass for bytes.
  const bool letter = !rest_.empty() && std::isalpha(static_cast<unsigned char>(rest_[0])) != 0;
  if (letter || (rest_.size() > 2 && rest_[0] == ' ' && rest_[2] == 'B')) fail(Flaw::broken);
  return 0;
}

Bytes Cursor::in_bytes(std::int64_t units) {
  if (ok() && units > kMaxAmount / unit_bytes_) fail(Flaw::too_large);
  return ok() ? units * unit_bytes_ : 0;
}

Bytes Cursor::plain_amount() {
  const std::int64_t units = number();
  const Bytes unit_bytes = std::max<Bytes>(unit(), 1);
  if (unit_bytes_ == 0) unit_bytes_ = unit_bytes;
  if (unit_bytes != unit_bytes_) fail(unit_bytes == 1 ? Flaw::broken : Flaw::mixed_units);
  return in_bytes(units);
}

int Cursor::change_sign() {
  const std::string_view start = rest_;
  const int sign = take("+") ? 1 : take("-") ? -1 : 0;
  if (sign != 0 && digit_at(rest_, 0)) return sign;
  rest_ = start;
  return 0;
}

std::int64_t Cursor::at_moment(std::int64_t now, std::int64_t change) {
  saw_change_ = true;
  // A value and its change are rounded apart, so their difference can fall below zero.
  return moment_ == Moment::now ? now : std::clamp<std::int64_t>(now - change, 0, kMaxAmount);
}

Bytes Cursor::with_change(Bytes now) {
  const int sign = change_sign();
  if (sign == 0) return now;
  const std::int64_t units = number();
  // Before JDK 21, an arena's change has no unit.
  const Bytes unit_bytes = unit();
  if (unit_bytes != 0 && unit_bytes != unit_bytes_) fail(Flaw::mixed_units);
  return at_moment(now, sign * in_bytes(units));
}

Count Cursor::count() {
  expect("#");
  const Count now = number();
  const int sign = change_sign();
  return sign == 0 ? now : at_moment(now, sign * number());
}

Space Cursor::space() {
  Space space;
  expect("reserved=");
  space.reserved_bytes = amount();
  expect(", committed=");
  space.committed_bytes = amount();
  if (take(", at peak")) {
    space.peak_bytes = space.committed_bytes;
  } else if (take(", peak=") || take(", largest_committed=")) {
    space.peak_bytes = plain_amount();
  }
  return space;
}

void Cursor::finish_blocks(Blocks& blocks) {
  if (!take(")")) {
    take(",");
    blocks.count = count();
    expect(")");
  }
  if (take("(at peak)")) {
    blocks.peak_bytes = blocks.bytes;
    blocks.peak_count = blocks.count;
  } else if (take("(peak=")) {
    blocks.peak_bytes = plain_amount();
    if (!take(")")) {
      blocks.peak_count = count();
      expect(")");
    }
  }
}

std::string_view Cursor::label() {
  if (!(take("type=") || take("Type=") || take("tag=") || take("Tag="))) return {};
  std::size_t size = 0;
  for (; size < std::min(rest_.size(), kMaxLabelSize); ++size) {
    const char character = rest_[size];
    const bool sign = (character == '+' || character == '-') && size > 0 && rest_[size - 1] == ' ';
    if (character == ')' || character == '#' || character == '\n' || (sign && digit_at(rest_, size + 1)))
      break;
  }
  const std::string_view name = trim(rest_.substr(0, size));
  rest_.remove_prefix(size);
  return name;
}

void Cursor::skip_percentage() {
  if (!take("=")) return;
  const std::size_t end = rest_.substr(0, 16).find('%');
  if (end == std::string_view::npos) return fail(Flaw::broken);
  rest_.remove_prefix(end + 1);
}

std::optional<std::uint64_t> take_hex(std::string_view& text) {
  if (!text.starts_with("0x")) return std::nullopt;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data() + 2, text.data() + text.size(), value, 16);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return value;
}

std::optional<Frame> take_frame(std::string_view& text) {
  if (!text.starts_with('[')) return std::nullopt;
  std::string_view rest = text.substr(1);
  const std::optional<std::uint64_t> address = take_hex(rest);
  if (!address || !rest.starts_with(']')) return std::nullopt;

  Frame frame{.address = *address};
  std::string_view line = frame_text(rest.substr(1));
  const std::size_t plus = line.find("+0x");
  // Without a symbol, memstat gives the offset in the library: " in libz.so.1+0x2040 (build id 1f95)".
  const bool in_library = line.starts_with(kIn);
  if (plus != std::string_view::npos) {
    const std::size_t start = in_library ? kIn.size() : 0;
    (in_library ? frame.library : frame.function) = trim(line.substr(start, plus - start));
    line.remove_prefix(plus + 1);
    frame.offset = take_hex(line).value_or(0);
  }
  if (line.starts_with(kIn)) {
    frame.library = take_word(line, kIn.size());
  } else if (line.starts_with(kBuildId)) {
    frame.build_id = take_word(line, kBuildId.size());
  }
  text.remove_prefix(line.data() - text.data());
  return frame;
}

}  // namespace memstat
