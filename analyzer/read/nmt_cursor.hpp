// The words and numbers of NMT's text.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "report/snapshot.hpp"

namespace memstat {

// Far above any address space, and low enough for sums over all categories.
inline constexpr Bytes kMaxAmount = Bytes{1} << 49;

// The JVM's diffs hold two reports in one: each value, and each value less its change.
enum class Moment { now, baseline };

enum class Flaw { none, broken, fraction, mixed_units, too_large };

// Reads one item of a report. The first flaw sticks and makes all later calls fail, so a caller reads a whole
// item and then asks ok() once.
class Cursor {
 public:
  // `unit_bytes` is that of the report so far, or 0.
  Cursor(std::string_view text, Bytes unit_bytes, Moment moment)
      : rest_(text), unit_bytes_(unit_bytes), moment_(moment) {}

  bool ok() const { return flaw_ == Flaw::none; }
  Flaw flaw() const { return flaw_; }
  std::string_view rest() const { return rest_; }
  Bytes unit_bytes() const { return unit_bytes_; }
  bool saw_change() const { return saw_change_; }

  // Inside parentheses a line break is a blank, since the closing one shows that nothing was lost.
  void allow_line_breaks() { line_breaks_ = true; }

  // Blanks before the words are skipped, and a space in them stands for any number of blanks.
  bool take(std::string_view words);
  void expect(std::string_view words);
  bool at_digit();
  // An item without parentheses may have been cut inside its last number.
  void expect_more_text();

  // "12KB", "12KB +3KB" and "#12 +3".
  Bytes plain_amount();
  Bytes amount() { return with_change(plain_amount()); }
  Bytes with_change(Bytes now);
  Count count();
  // "reserved=AMT, committed=AMT" and any peak after it.
  Space space();
  // "[#N]" and, after the closing parenthesis, "[(at peak) | (peak=AMT #N)]".
  void finish_blocks(Blocks& blocks);
  // The category in " type=NAME", however that is spelt. Empty where there is none.
  std::string_view label();
  void skip_percentage();

 private:
  void fail(Flaw flaw);
  void skip_blanks();
  std::int64_t number();
  // 0 where no unit follows.
  Bytes unit();
  // -1 or 1, or 0 where no change follows.
  int change_sign();
  std::int64_t at_moment(std::int64_t now, std::int64_t change);
  Bytes in_bytes(std::int64_t units);

  std::string_view rest_;
  Bytes unit_bytes_;
  Moment moment_;
  Flaw flaw_ = Flaw::none;
  bool line_breaks_ = false;
  bool saw_change_ = false;
};

// Takes "0x" and its digits from the start of `text`.
std::optional<std::uint64_t> take_hex(std::string_view& text);

// Takes "[0xPC]symbol+0xOFFSET in LIBRARY", of which only the address is required, from the start of `text`.
std::optional<Frame> take_frame(std::string_view& text);

}  // namespace memstat
