// What /proc says of another process.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/error.hpp"
#include "report/settings.hpp"

namespace memstat {

struct ProcessEnded : InputError {
  using InputError::InputError;
};

inline constexpr std::string_view kAccessHint =
    "run as the user of that process, or as root with CAP_SYS_PTRACE";

// Empty where the file cannot be read.
std::string read_whole(const std::filesystem::path& path);

// What the names of its mappings show.
struct MappedFiles {
  // Each once.
  std::vector<std::string> paths;
  // The signal, level and scale of a libmemstat.so that listens.
  std::optional<Settings> listener;

  std::optional<std::string> find(std::string_view part_of_path) const;
  bool has_memstat() const { return listener || find("/libmemstat.so"); }
};

class ProcFolder {
 public:
  // Throws InputError where there is no such process.
  explicit ProcFolder(pid_t pid);

  pid_t pid() const { return pid_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  // A line of its status, without the name.
  std::string status(std::string_view name) const;
  bool catches(int signal) const;
  bool is_stopped() const;
  std::chrono::nanoseconds age() const;
  std::vector<std::string> thread_names() const;
  // Throws InputError without permission.
  MappedFiles mapped_files() const;

  // Throws ProcessEnded, even if its pid lives on in a zombie or a new process.
  void check_alive() const;
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  std::optional<std::int64_t> read_start_ticks() const;

  pid_t pid_;
  std::filesystem::path path_;
  std::optional<std::int64_t> start_ticks_;
};

}  // namespace memstat
