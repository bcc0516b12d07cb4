#include "shim/proc/folders.hpp"

#include <dirent.h>

#include <cstddef>
#include <vector>

#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::os {
namespace {

// mountinfo writes a blank or a backslash in octal, as \040.
std::string unescape_path(std::string_view text) {
  std::string path(take_word(text, '\\'));
  while (text.size() >= 3) {
    path += static_cast<char>(leading_number(text.substr(0, 3), 8).value_or('?'));
    text.remove_prefix(3);
    path += take_word(text, '\\');
  }
  return path;
}

}  // namespace

bool for_each_entry(const std::string& folder, const std::function<bool(std::string_view, bool)>& visit) {
  const Descriptor file(folder, kToRead | O_DIRECTORY);
  if (!file) return false;
  std::vector<char> buffer(8 << 10);
  long bytes = 0;
  while ((bytes = system_call(SYS_getdents64, file.number(), buffer.data(), buffer.size())) > 0) {
    for (long at = 0; at < bytes;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      const std::string_view name = &buffer[at + offsetof(dirent64, d_name)];
      at += entry->d_reclen;
      if (name != "." && name != ".." && !visit(name, entry->d_type == DT_DIR)) return true;
    }
  }
  return bytes == 0;
}

// A line is "ID PARENT DEVICE ROOT POINT OPTIONS... - TYPE SOURCE OPTIONS".
bool for_each_mount(const std::string& mountinfo_path, const std::function<void(const Mount&)>& visit) {
  return for_each_line(mountinfo_path, [&](std::string_view line) {
    constexpr std::string_view kSeparator = " - ";
    const std::size_t separator = line.find(kSeparator);
    if (separator == std::string_view::npos) return;
    std::string_view kind = line.substr(separator + kSeparator.size());
    take_word(line);
    take_word(line);
    Mount mount;
    mount.device = take_word(line);
    mount.root = unescape_path(take_word(line));
    mount.point = unescape_path(take_word(line));
    mount.type = take_word(kind);
    take_word(kind);
    mount.options = kind;
    visit(mount);
  });
}

}  // namespace memstat::os
