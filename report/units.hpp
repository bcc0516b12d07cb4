// Sizes, durations and percentages, as users type and read them. Nothing here depends on the locale.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "report/usage.hpp"

namespace memstat {

inline constexpr Bytes kKB = 1024;
inline constexpr Bytes kMB = 1024 * kKB;
inline constexpr Bytes kGB = 1024 * kMB;

// The parsers ignore case and surrounding spaces, and refuse what is negative or too large.

// "4096", "10MB", "1.5 GB", "512k", "64MiB". Units are powers of 1024.
std::optional<Bytes> parse_size(std::string_view text);
// "10ms", "60s", "1.5m", "2h", "1d". The unit is required.
std::optional<std::chrono::milliseconds> parse_duration(std::string_view text);
// "12.5%" gives 12.5. The sign is required.
std::optional<double> parse_percent(std::string_view text);
// "B", "KB", "MB" or "GB" gives the bytes in that unit.
std::optional<Bytes> parse_scale(std::string_view text);

// "900B", "25.1MB", "-1.5GB". parse_size reads the positive ones back.
std::string format_size(Bytes bytes);
// The same, with "+" before a positive size.
std::string format_size_change(Bytes bytes);
// "850us", "12ms", "3.4s", "5m07s", "2h05m", "3d04h".
std::string format_duration(Nanoseconds duration_ns);
// "2026-01-31T23:59:07Z"
std::string format_utc(std::int64_t unix_ns);

// NMT's way: rounded to the nearest whole unit, a half going away from zero.
Bytes in_scale(Bytes bytes, Bytes scale_bytes);
// "KB", "MB" or "GB"; empty at byte scale, as in NMT.
std::string_view scale_name(Bytes scale_bytes);
// "25KB"
std::string format_in_scale(Bytes bytes, Bytes scale_bytes);

}  // namespace memstat
