// The kernel's text files. These allocate, so they are not for hooks.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace memstat::os {

// Not /proc/self, which shows no memory once the first thread has ended.
inline constexpr std::string_view kOwnProc = "/proc/thread-self";

inline std::string own_proc_file(std::string_view name) {
  return std::string(kOwnProc).append("/").append(name);
}

// Holds one line at a time, however long the file. False, with errno set, where it cannot be read to its end.
bool for_each_line(const std::string& path, const std::function<void(std::string_view line)>& visit);

// "cannot read PATH: CAUSE", from errno.
std::string describe_failed_read(const std::string& path);

// Removes the first word from the text, and gives it.
std::string_view take_word(std::string_view& text, char separator = ' ');

// The number that the text starts with, after any blanks.
std::optional<std::int64_t> leading_number(std::string_view text, int base = 10);
// The number that a file starts with.
std::optional<std::int64_t> read_number(const std::string& path);
// The number on the line that starts with the key, as in "anon 4096" or "VmRSS: 4 kB".
std::optional<std::int64_t> find_number(std::string_view lines, std::string_view key);

// A number of /proc/PID/stat, by its place in proc(5).
std::optional<std::int64_t> read_stat_field(const std::string& path, int number);

// From the kernel's counters, so the cost does not depend on the process's size.
std::optional<std::int64_t> read_rss_bytes();

}  // namespace memstat::os
