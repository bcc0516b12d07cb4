#include "shim/dump/earlier_runs.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <set>

#include "report/output_path.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/folders.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::dump {
namespace {

constexpr Count kLargestNumber = std::numeric_limits<int>::max();

// What write_json put after the key. Within a string, the key's quotes would be escaped.
std::string_view value_in(std::string_view json, const std::string& key) {
  const std::string mark = '"' + key + "\": ";
  const std::size_t at = json.find(mark);
  return at == std::string_view::npos ? "" : json.substr(at + mark.size());
}

// Only the members that tell runs apart. They are near the top of the file.
std::optional<ProcessInfo> read_author(const std::string& prefix) {
  const os::Descriptor file(prefix + ".json");
  if (!file) return std::nullopt;
  std::string head(4 << 10, '\0');
  head.resize(std::max(0L, os::system_call(SYS_read, file.number(), head.data(), head.size())));
  const auto pid = os::leading_number(value_in(head, "pid"));
  const auto start_ns = os::leading_number(value_in(head, "start_unix_ns"));
  if (!pid || !start_ns) return std::nullopt;
  std::string_view trigger = value_in(head, "trigger");
  os::take_word(trigger, '"');
  return ProcessInfo{
      .pid = *pid, .start_unix_ns = *start_ns, .trigger = enum_named<Trigger>(os::take_word(trigger, '"'))};
}

bool is_kept(const ProcessInfo& last_dump, const ProcessInfo& process) {
  return last_dump.pid == process.pid || last_dump.trigger == Trigger::interval ||
         last_dump.trigger == Trigger::threshold;
}

// Rotation leaves gaps, so the folder is listed. `stem` is the path up to the number.
std::set<Count, std::greater<>> list_numbers(const std::string& stem) {
  const std::size_t name_at = stem.rfind('/') + 1;
  const std::string_view start = std::string_view(stem).substr(name_at);
  std::set<Count, std::greater<>> numbers;
  os::for_each_entry(name_at == 0 ? "." : stem.substr(0, name_at), [&](std::string_view name, bool) {
    if (!name.starts_with(start)) return true;
    const Count number = os::leading_number(name.substr(start.size())).value_or(0);
    if (number > 0 && number < kLargestNumber) numbers.insert(number);
    return true;
  });
  return numbers;
}

void set_aside(const std::string& prefix, const ProcessInfo& author) {
  std::string kept = prefix + expand_path(".%t", author);
  // Two runs can start within a second.
  while (os::Descriptor(kept + ".json"))
    kept += '_';
  for (const char* extension : {".json", ".txt"}) {
    os::system_call(SYS_renameat, AT_FDCWD, (prefix + extension).c_str(), AT_FDCWD,
                    (kept + extension).c_str());
  }
}

}  // namespace

Count keep_earlier_runs(const ProcessInfo& process, const std::function<std::string(Count)>& prefix_of) {
  const std::string first = prefix_of(1);
  const std::string second = prefix_of(2);
  if (first == second) {
    const std::optional<ProcessInfo> author = read_author(first);
    if (author && is_kept(*author, process)) set_aside(first, *author);
    return 0;
  }
  std::set<std::int64_t> runs_seen;
  for (const Count number : list_numbers({first.begin(), std::ranges::mismatch(first, second).in1})) {
    const std::optional<ProcessInfo> author = read_author(prefix_of(number));
    const bool ends_its_run = author && runs_seen.insert(author->start_unix_ns).second;
    if (ends_its_run && is_kept(*author, process)) return number;
  }
  return 0;
}

}  // namespace memstat::dump
