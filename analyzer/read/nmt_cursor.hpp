// The amounts and counts of NMT's text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/read/nmt_tokens.hpp"
#include "report/snapshot.hpp"

namespace memstat {

// Far above any address space, and low enough for sums over all categories.
inline constexpr Bytes kMaxAmount = Bytes{1} << 49;

// The JVM's diffs hold two reports in one: each value, and each value less its change.
enum class Moment { now, baseline };

enum class Flaw { none, broken, separator, too_large };

// How a report's sizes are rounded. The JVM uses one unit; a person may retype some, as in "1.5GB".
struct Scale {
  // The finest unit, or 0 until a size has been read.
  Bytes unit_bytes = 0;
  // What the last digit of the coarsest size is worth.
  Bytes step_bytes = 0;

  // How far a sum or a difference of retyped sizes can be from the truth.
  Bytes retyping_error_bytes() const { return step_bytes > unit_bytes ? 2 * step_bytes : 0; }
};

// Reads one item of a report. The first flaw sticks and makes all later calls fail, so a caller reads a whole
// item and then asks ok() once.
class Cursor {
 public:
  // `scale` is that of the report so far.
  Cursor(Tokens tokens, Scale scale, Moment moment) : tokens_(tokens), scale_(scale), moment_(moment) {}

  bool ok() const { return flaw_ == Flaw::none; }
  Flaw flaw() const { return flaw_; }
  std::string_view rest() const { return tokens_.rest(); }
  Scale scale() const { return scale_; }
  bool saw_change() const { return saw_change_; }

  // Takes the opening parenthesis. Within it more is allowed, since the closing one shows that nothing was
  // lost.
  void open();

  // As Tokens::take.
  bool take(std::string_view words) { return ok() && tokens_.take(words); }
  bool sees(std::string_view words) const { return ok() && Tokens(tokens_).take(words); }
  void expect(std::string_view words);
  bool at_digit();
  // An item without parentheses may have been cut inside its last number.
  void expect_more_text();

  std::int64_t number();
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
  std::string label();
  void skip_percentage();

 private:
  struct Size {
    std::int64_t digits = 0;
    // 10 for "1.5".
    std::int64_t divisor = 1;
    // 0 where none is written.
    Bytes unit_bytes = 0;
  };

  void fail(Flaw flaw);
  bool skip_interruption();
  // Appends the digits that follow to `value`, and gives their number.
  int append_digits(std::int64_t& value);
  Size size();
  Bytes unit();
  Bytes in_bytes(Size size);
  // -1 or 1, or 0 where no change follows.
  int change_sign();
  std::int64_t at_moment(std::int64_t now, std::int64_t change);

  Tokens tokens_;
  Scale scale_;
  Moment moment_;
  Flaw flaw_ = Flaw::none;
  bool enclosed_ = false;
  bool saw_change_ = false;
  const char* number_end_ = nullptr;
};

}  // namespace memstat
