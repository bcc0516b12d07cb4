#include "report/units.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "report/strings.hpp"

namespace memstat {
namespace {

struct Unit {
  std::string_view name;
  std::int64_t factor;
};

constexpr Bytes kTB = 1024 * kGB;

constexpr Unit kSizeUnits[] = {{"", 1},     {"b", 1},    {"k", kKB},  {"kb", kKB},  {"kib", kKB},
                               {"ki", kKB}, {"m", kMB},  {"mb", kMB}, {"mi", kMB},  {"mib", kMB},
                               {"g", kGB},  {"gb", kGB}, {"gi", kGB}, {"gib", kGB}, {"t", kTB},
                               {"tb", kTB}, {"ti", kTB}, {"tib", kTB}};
constexpr Unit kDurationUnits[] = {{"ms", 1},       {"s", 1000},      {"m", 60'000},
                                   {"min", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
constexpr Unit kPercentUnits[] = {{"%", 1}};

// Up to here a double holds every whole number.
constexpr double kLargestSize = 0x1p53;
// Ten years, which still fits in nanoseconds.
constexpr double kLongestMilliseconds = 3650 * 86'400'000.0;

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units, double largest) {
  text = trim(text);
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  double number = 0;
  auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error != std::errc() || end != digits.data() + digits.size()) return std::nullopt;

  std::string name = lowercase(trim(text.substr(digits.size())));
  for (const Unit& unit : units) {
    double quantity = number * static_cast<double>(unit.factor);
    if (unit.name == name && quantity <= largest) return quantity;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Bytes> parse_size(std::string_view text) {
  auto bytes = parse_quantity(text, kSizeUnits, kLargestSize);
  if (!bytes) return std::nullopt;
  return std::llround(*bytes);
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  auto milliseconds = parse_quantity(text, kDurationUnits, kLongestMilliseconds);
  if (!milliseconds) return std::nullopt;
  return std::chrono::milliseconds(std::llround(*milliseconds));
}

std::optional<double> parse_percent(std::string_view text) {
  return parse_quantity(text, kPercentUnits, kLargestSize);
}

std::optional<Bytes> parse_scale(std::string_view text) {
  std::string name = lowercase(trim(text));
  // jcmd's spelling of byte scale.
  if (name == "1") return 1;
  for (const Unit& unit : kSizeUnits) {
    if (!name.empty() && unit.name == name && unit.factor <= kGB) return unit.factor;
  }
  return std::nullopt;
}

std::string format_size(Bytes bytes) {
  if (bytes > -kKB && bytes < kKB) return fmt::format("{}B", bytes);
  constexpr std::array kNames = {"KB", "MB", "GB", "TB"};
  double amount = static_cast<double>(bytes) / kKB;
  std::size_t unit = 0;
  // From 1023.95 up, one decimal would print 1024.0.
  for (; std::abs(amount) >= 1023.95 && unit + 1 < kNames.size(); ++unit) {
    amount /= 1024;
  }
  return fmt::format("{:.1f}{}", amount, kNames[unit]);
}

std::string format_size_change(Bytes bytes) {
  return (bytes > 0 ? "+" : "") + format_size(bytes);
}

std::string format_duration(Nanoseconds duration_ns) {
  if (duration_ns < 1'000'000) return fmt::format("{}us", duration_ns / 1000);
  if (duration_ns < 1'000'000'000) return fmt::format("{}ms", duration_ns / 1'000'000);
  std::int64_t seconds = duration_ns / 1'000'000'000;
  if (seconds < 60) return fmt::format("{}.{}s", seconds, duration_ns / 100'000'000 % 10);
  if (seconds < 3600) return fmt::format("{}m{:02}s", seconds / 60, seconds % 60);
  if (seconds < 86400) return fmt::format("{}h{:02}m", seconds / 3600, seconds / 60 % 60);
  return fmt::format("{}d{:02}h", seconds / 86400, seconds / 3600 % 24);
}

std::string format_utc(std::int64_t unix_ns) {
  // gmtime takes glibc's time zone lock, which the thread that a signal interrupted may hold.
  using namespace std::chrono;
  sys_seconds time(floor<seconds>(nanoseconds(unix_ns)));
  sys_days day = floor<days>(time);
  year_month_day date(day);
  hh_mm_ss clock(time - day);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count());
}

Bytes in_scale(Bytes bytes, Bytes scale_bytes) {
  return bytes / scale_bytes + bytes % scale_bytes * 2 / scale_bytes;
}

std::string_view scale_name(Bytes scale_bytes) {
  switch (scale_bytes) {
    case kKB:
      return "KB";
    case kMB:
      return "MB";
    case kGB:
      return "GB";
    default:
      return "";
  }
}

std::string format_in_scale(Bytes bytes, Bytes scale_bytes) {
  return fmt::format("{}{}", in_scale(bytes, scale_bytes), scale_name(scale_bytes));
}

}  // namespace memstat
