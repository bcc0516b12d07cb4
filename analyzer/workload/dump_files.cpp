#include "analyzer/workload/dump_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "analyzer/error.hpp"
#include "analyzer/read/input.hpp"
#include "analyzer/read/json_reader.hpp"
#include "analyzer/warn.hpp"
#include "report/output_path.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

namespace fs = std::filesystem;

// The last dump of a process that was killed, or of an earlier start of this container, is all that is left
// of it. The shim keeps these too.
bool is_evidence(const ProcessInfo& process) {
  return process.pid == getpid() || process.trigger == Trigger::interval ||
         process.trigger == Trigger::threshold;
}

void clear(const DumpFile& dump) {
  // Its process is still running.
  if (dump.process.trigger != Trigger::exit && dump.process.pid != getpid() &&
      fs::exists(fmt::format("/proc/{}", dump.process.pid)))
    return;
  std::string kept = dump.prefix + expand_path(".%t", dump.process);
  std::error_code error;
  while (fs::exists(kept + ".json", error))
    kept += '_';
  for (const char* extension : {".txt", ".json"}) {
    const std::string path = dump.prefix + extension;
    if (is_evidence(dump.process) || dump.process.trigger != Trigger::exit) {
      fs::rename(path, kept + extension, error);
    } else {
      fs::remove(path, error);
    }
    // A folder that cannot be written to must not keep a service from starting.
    if (error && error != std::errc::no_such_file_or_directory)
      warn(fmt::format("{} is from an earlier run, and cannot be removed: {}", path, error.message()));
  }
}

}  // namespace

std::optional<DumpFile> find_dump(const std::string& prefix) {
  std::error_code error;
  if (!fs::is_regular_file(prefix + ".json", error)) return std::nullopt;
  try {
    const Snapshot dump = read_json(read_input(prefix + ".json", kGB));
    return dump.process ? std::optional(DumpFile{prefix, *dump.process}) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<DumpFile> children_of(const DumpFile& parent) {
  const fs::path prefix = parent.prefix;
  std::vector<DumpFile> children;
  std::error_code error;
  for (const fs::path& path :
       fs::directory_iterator(prefix.has_parent_path() ? prefix.parent_path() : ".", error)) {
    if (path.extension() != ".json" || path.stem().stem() != prefix.filename()) continue;
    const std::string dot_and_pid = path.stem().extension();
    std::optional<DumpFile> child = find_dump(parent.prefix + dot_and_pid);
    if (child && dot_and_pid == fmt::format(".{}", child->process.pid) &&
        child->process.start_unix_ns >= parent.process.start_unix_ns &&
        child->process.start_unix_ns <= unix_time_ns(parent.process)) {
      children.push_back(std::move(*child));
    }
  }
  std::ranges::sort(children, {}, &DumpFile::prefix);
  return children;
}

void clear_earlier_dumps(const std::string& output) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const auto prefix_of = [&](Count number, std::int64_t pid = 0) {
    return expand_path(
        output, {.pid = pid, .host = host.data(), .start_unix_ns = pid * kSecondNs, .dump_number = number});
  };
  // With a pid or a time in it, a name is this run's alone.
  if (prefix_of(1) != prefix_of(1, 1)) return;
  const bool is_numbered = prefix_of(1) != prefix_of(2);
  std::vector<DumpFile> dumps;
  for (Count number = 1; number == 1 || is_numbered; ++number) {
    std::optional<DumpFile> dump = find_dump(prefix_of(number));
    if (!dump) break;
    // The shim will go on counting after these.
    if (is_numbered && is_evidence(dump->process)) return;
    std::ranges::move(children_of(*dump), std::back_inserter(dumps));
    dumps.push_back(std::move(*dump));
  }
  std::ranges::for_each(dumps, clear);
}

}  // namespace memstat
