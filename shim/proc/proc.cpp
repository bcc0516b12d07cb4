#include "shim/proc/proc.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>

#include "shim/os/files.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {

bool for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit) {
  const Descriptor file(path);
  if (!file) return false;
  std::array<char, kSmallestPageBytes> buffer{};
  std::string pending;
  long result = 0;
  while ((result = system_call(SYS_read, file.number(), buffer.data(), buffer.size())) > 0) {
    pending.append(buffer.data(), result);
    const std::size_t whole_bytes = pending.rfind('\n') + 1;
    for (std::string_view lines(pending.data(), whole_bytes); !lines.empty();) {
      visit(take_word(lines, '\n'));
    }
    pending.erase(0, whole_bytes);
  }
  if (result == 0 && !pending.empty()) visit(pending);
  errno = static_cast<int>(-result);
  return result == 0;
}

std::string describe_failed_read(const std::string& path) {
  const int error = errno;
  return "cannot read " + path + ": " + (error == 0 ? "unexpected content" : describe_error(error));
}

std::string_view take_word(std::string_view& text, char separator) {
  const std::string_view word = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), word.size() + 1));
  return word;
}

std::optional<std::int64_t> leading_number(std::string_view text, int base) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t")));
  std::int64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number, base).ec != std::errc()) return std::nullopt;
  return number;
}

std::optional<std::int64_t> read_number(const std::string& path) {
  const std::optional<std::string> text = read_file(path);
  if (!text) return std::nullopt;
  errno = 0;
  return leading_number(*text);
}

std::optional<std::int64_t> find_number(std::string_view lines, std::string_view key) {
  while (!lines.empty()) {
    const std::string_view line = take_word(lines, '\n');
    const std::size_t key_bytes = std::min(line.size(), line.find_first_of(" \t"));
    if (line.substr(0, key_bytes) == key) return leading_number(line.substr(key_bytes));
  }
  return std::nullopt;
}

std::optional<std::int64_t> read_stat_field(const std::string& path, int number) {
  // The second is the name, which can hold anything.
  const std::string text = read_file(path).value_or("");
  std::string_view fields = std::string_view(text).substr(text.rfind(')') + 1);
  for (int skipped = 2; skipped < number; ++skipped) {
    take_word(fields);
  }
  return leading_number(fields);
}

std::optional<std::int64_t> read_rss_bytes() {
  const std::string text = read_file(own_proc_file("statm")).value_or("");
  std::string_view figures = text;
  take_word(figures);
  const std::optional<std::int64_t> pages = leading_number(figures);
  if (!pages) return std::nullopt;
  return *pages * static_cast<std::int64_t>(page_bytes());
}

}  // namespace memstat::os
