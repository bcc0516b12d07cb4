#include "analyzer/read/nmt_cursor.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "analyzer/read/nmt_names.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

constexpr std::size_t kMaxLabelSize = 256;
constexpr std::size_t kMaxInterruptionSize = 1024;
constexpr int kMaxDecimals = 2;

constexpr auto kUnits = std::to_array<std::pair<std::string_view, Bytes>>(
    {{"kb", kKB}, {"mb", kMB}, {"gb", kGB}, {"kib", kKB}, {"mib", kMB}, {"gib", kGB}, {"b", 1}});

// As in "67,584", "67.584" and "67 584".
bool at_thousands(const Tokens& tokens) {
  return std::string_view(",. '_").find(tokens.peek()) != std::string_view::npos &&
         is_digit(tokens.peek(1)) && is_digit(tokens.peek(2)) && is_digit(tokens.peek(3)) &&
         !is_digit(tokens.peek(4));
}

bool at_decimals(const Tokens& tokens) {
  return (tokens.peek() == '.' || tokens.peek() == ',') && is_digit(tokens.peek(1));
}

}  // namespace

void Cursor::fail(Flaw flaw) {
  if (ok()) flaw_ = flaw;
}

void Cursor::open() {
  expect("(");
  enclosed_ = true;
}

// The JVM prints a line in pieces, so a line of the program's own can land within it. Straight after a digit
// that cannot be undone, since the other line may start with digits too.
bool Cursor::skip_interruption() {
  if (!enclosed_ || rest().data() == number_end_) return false;
  const std::string_view text = rest().substr(0, kMaxInterruptionSize);
  const std::size_t end = text.find_first_of("\r\n=#()");
  if (end == std::string_view::npos || (text[end] != '\n' && text[end] != '\r')) return false;
  tokens_.advance(end);
  return true;
}

void Cursor::expect(std::string_view words) {
  if (!take(words) && !(skip_interruption() && take(words))) fail(Flaw::broken);
}

bool Cursor::at_digit() {
  tokens_.skip_filler();
  return is_digit(tokens_.peek());
}

void Cursor::expect_more_text() {
  if (rest().empty()) fail(Flaw::broken);
}

int Cursor::append_digits(std::int64_t& value) {
  int count = 0;
  for (; is_digit(tokens_.peek()) || tokens_.skip_to_more_digits(); tokens_.advance(), ++count) {
    value = std::min(10 * value + (tokens_.peek() - '0'), kMaxAmount + 1);
  }
  number_end_ = rest().data();
  if (value > kMaxAmount) fail(Flaw::too_large);
  return count;
}

std::int64_t Cursor::number() {
  if (!at_digit()) fail(Flaw::broken);
  if (!ok()) return 0;
  std::int64_t value = 0;
  if (append_digits(value) <= 3 && at_thousands(tokens_)) fail(Flaw::separator);
  return ok() ? value : 0;
}

Bytes Cursor::unit() {
  const bool attached = is_letter(tokens_.peek());
  Tokens next = tokens_;
  next.skip_filler();
  if (!is_letter(next.peek())) return 0;
  for (const auto& [name, unit_bytes] : kUnits) {
    Tokens past = next;
    if (!past.take(name) || (!attached && is_letter(past.peek()))) continue;
    tokens_ = past;
    return unit_bytes;
  }
  // Half a unit must not pass for bytes.
  if (attached) fail(Flaw::broken);
  return 0;
}

Cursor::Size Cursor::size() {
  Size size{.digits = number()};
  if (ok() && at_decimals(tokens_)) {
    tokens_.advance();
    const int decimals = append_digits(size.digits);
    if (decimals > kMaxDecimals) fail(Flaw::separator);
    size.divisor = decimals == 1 ? 10 : 100;
  }
  size.unit_bytes = unit();
  if (size.divisor > 1 && size.unit_bytes <= 1) fail(Flaw::separator);
  return size;
}

Bytes Cursor::in_bytes(Size size) {
  if (ok() && size.digits / size.divisor > kMaxAmount / size.unit_bytes) fail(Flaw::too_large);
  if (!ok()) return 0;
  const Bytes fine_bytes = size.divisor > 1 ? size.unit_bytes / kKB : size.unit_bytes;
  scale_.unit_bytes = scale_.unit_bytes == 0 ? fine_bytes : std::min(scale_.unit_bytes, fine_bytes);
  scale_.step_bytes = std::max(scale_.step_bytes, size.unit_bytes / size.divisor);
  return size.digits * size.unit_bytes / size.divisor;
}

Bytes Cursor::plain_amount() {
  Size amount = size();
  // Among sizes with units, one without has been cut.
  if (amount.unit_bytes == 0 && scale_.unit_bytes > 1) fail(Flaw::broken);
  amount.unit_bytes = std::max<Bytes>(amount.unit_bytes, 1);
  return in_bytes(amount);
}

int Cursor::change_sign() {
  const Tokens start = tokens_;
  const int sign = take("+") ? 1 : take("-") ? -1 : 0;
  // Outside parentheses, a dash before a blank starts the next item.
  if (sign != 0 && (enclosed_ || tokens_.peek() != ' ') && at_digit()) return sign;
  tokens_ = start;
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
  Size change = size();
  // Before JDK 21, an arena's change has no unit. Outside parentheses, such a change has been cut.
  if (change.unit_bytes == 0 && scale_.unit_bytes > 1 && !enclosed_) fail(Flaw::broken);
  if (change.unit_bytes == 0) change.unit_bytes = scale_.unit_bytes;
  return at_moment(now, sign * in_bytes(change));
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
  take(",");
  expect("committed=");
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

std::string Cursor::label() {
  if (!take("type=") && !take("tag=")) return {};
  std::string name;
  while (name.size() < kMaxLabelSize && !rest().empty()) {
    const char character = tokens_.peek();
    const bool after_gap = name.ends_with(' ') || name.ends_with('\n') || name.ends_with('*');
    if (character == '(' && name.find('\n') != std::string::npos) break;
    if (character == ')' || character == '#' || (after_gap && Cursor(*this).change_sign() != 0)) break;
    if (tokens_.skip_break()) {
      name += '\n';
    } else if (!tokens_.skip_tag()) {
      name += character;
      tokens_.advance();
    }
  }
  return label_name(name);
}

void Cursor::skip_percentage() {
  if (!take("=")) return;
  // An empty space's share is "-nan".
  for (int size = 0; !take("%"); ++size) {
    tokens_.skip_filler();
    if (size == 16 || rest().empty()) return fail(Flaw::broken);
    tokens_.advance();
  }
}

}  // namespace memstat
