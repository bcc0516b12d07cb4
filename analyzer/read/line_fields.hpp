#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>
#include <utility>

#include "analyzer/read/nmt_cursor.hpp"
#include "report/strings.hpp"
#include "report/units.hpp"

namespace memstat {

// Takes a line apart from the left. A part that is not there makes ok() false for good.
class Fields {
 public:
  explicit Fields(std::string_view text) : rest_(text) {}

  bool ok() const { return ok_; }
  std::string_view rest() const { return trim(rest_); }

  bool skip_past(std::string_view words) {
    const std::size_t at = rest_.find(words);
    if (at != std::string_view::npos) rest_.remove_prefix(at + words.size());
    return at != std::string_view::npos;
  }

  std::string_view until(std::string_view words) {
    const std::string_view field = rest_.substr(0, rest_.find(words));
    ok_ &= skip_past(words);
    return field;
  }

  std::string_view word() {
    rest_ = rest();
    const std::string_view field = rest_.substr(0, rest_.find(' '));
    rest_.remove_prefix(field.size());
    return field;
  }

  template <class Number = Count>
  Number number() {
    const std::string_view field = word();
    Number value = 0;
    ok_ &= std::from_chars(field.data(), field.data() + field.size(), value).ec == std::errc();
    ok_ &= value >= 0 && static_cast<double>(value) <= static_cast<double>(kMaxAmount);
    return ok_ ? value : 0;
  }

  Bytes size() {
    std::string_view field = word();
    const bool negative = field.starts_with('-');
    const std::optional<Bytes> bytes = parse_size(field.substr(negative ? 1 : 0));
    ok_ &= bytes && *bytes <= kMaxAmount;
    return ok_ ? bytes.value_or(0) * (negative ? -1 : 1) : 0;
  }

  // The reverse of format_duration.
  Nanoseconds duration() {
    static constexpr auto kUnits =
        std::to_array<std::pair<std::string_view, double>>({{"ns", 1},
                                                            {"us", 1e3},
                                                            {"ms", 1e6},
                                                            {"s", kSecond},
                                                            {"m", 60 * kSecond},
                                                            {"h", 3600 * kSecond},
                                                            {"d", 86400 * kSecond}});
    double total = 0;
    for (std::string_view field = word(); ok_ && !field.empty();) {
      double value = 0;
      const char* end =
          std::from_chars(field.data(), field.data() + field.size(), value, std::chars_format::fixed).ptr;
      field.remove_prefix(end - field.data());
      const auto* unit =
          std::ranges::find_if(kUnits, [&](const auto& one) { return field.starts_with(one.first); });
      ok_ &= unit != kUnits.end();
      if (!ok_) break;
      total += value * unit->second;
      field.remove_prefix(unit->first.size());
    }
    ok_ &= total >= 0 && total < 1e18;
    return ok_ ? static_cast<Nanoseconds>(total) : 0;
  }

 private:
  static constexpr double kSecond = 1e9;

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace memstat
