#include "analyzer/live/proc_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <fstream>
#include <set>
#include <sstream>

#include "report/query.hpp"
#include "report/strings.hpp"

namespace memstat {

namespace fs = std::filesystem;

std::string read_whole(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(content).str();
}

std::optional<std::string> MappedFiles::find(std::string_view part_of_path) const {
  const auto found = std::ranges::find_if(
      paths, [&](const std::string& path) { return path.find(part_of_path) != std::string::npos; });
  return found == paths.end() ? std::nullopt : std::optional(*found);
}

ProcFolder::ProcFolder(pid_t pid)
    : pid_(pid), path_(fmt::format("/proc/{}", pid)), start_ticks_(read_start_ticks()) {
  if (!start_ticks_) fail("no such process");
}

std::string ProcFolder::status(std::string_view name) const {
  std::ifstream lines(path_ / "status");
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name)) return std::string(trim(line.substr(name.size())));
  }
  return "";
}

bool ProcFolder::catches(int signal) const {
  return (std::strtoull(status("SigCgt:").c_str(), nullptr, 16) >> (signal - 1) & 1) != 0;
}

bool ProcFolder::is_stopped() const {
  return lowercase(status("State:")).starts_with('t');
}

std::chrono::nanoseconds ProcFolder::age() const {
  using std::chrono::milliseconds, std::chrono::nanoseconds, std::chrono::seconds;
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return seconds(now.tv_sec) + nanoseconds(now.tv_nsec) -
         milliseconds(seconds(start_ticks_.value_or(0))) / sysconf(_SC_CLK_TCK);
}

std::vector<std::string> ProcFolder::thread_names() const {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator task(path_ / "task", error); !error && task != fs::directory_iterator();
       task.increment(error)) {
    if (const std::string name = read_whole(task->path() / "comm"); !name.empty())
      names.emplace_back(trim(name));
  }
  return names;
}

MappedFiles ProcFolder::mapped_files() const {
  std::ifstream maps(path_ / "maps");
  if (!maps && errno == EACCES) {
    check_alive();
    fail(fmt::format("permission denied; {}", kAccessHint));
  }
  MappedFiles files;
  std::set<std::string> paths;
  for (std::string line; std::getline(maps, line);) {
    if (!files.listener) files.listener = read_listener(line);
    if (const std::size_t slash = line.find('/'); slash != std::string::npos)
      paths.insert(line.substr(slash));
  }
  files.paths.assign(paths.begin(), paths.end());
  return files;
}

void ProcFolder::check_alive() const {
  // A process that is on its way out gives up its memory first.
  if (read_start_ticks() != start_ticks_ || status("VmSize:").empty())
    throw ProcessEnded(fmt::format("process {} has ended", pid_));
}

void ProcFolder::fail(std::string_view cause) const {
  throw InputError(fmt::format("process {}: {}", pid_, cause));
}

std::optional<std::int64_t> ProcFolder::read_start_ticks() const {
  const std::string stat = read_whole(path_ / "stat");
  // The name before the fields can hold anything.
  std::istringstream fields(stat.substr(stat.rfind(')') + 1));
  std::string field;
  if (!(fields >> field) || field == "Z" || field == "X") return std::nullopt;
  constexpr int kStateField = 3;
  constexpr int kStartTimeField = 22;
  for (int number = kStateField; number < kStartTimeField; ++number) {
    fields >> field;
  }
  return std::strtoll(field.c_str(), nullptr, 10);
}

}  // namespace memstat
