// Child processes for tests. Every wait has a time-out, which throws with the child's output.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/support/files.hpp"

namespace memstat::test {

using Arguments = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

struct Command {
  Arguments arguments;
  // Added to the test's own environment.
  Variables environment;
  // Default: a new, empty folder.
  fs::path directory;
  std::chrono::seconds timeout{120};
};

struct Outcome {
  // 128 + the signal, where one ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

// Killed on destruction, if it still runs.
class Process {
 public:
  explicit Process(Command command);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  const fs::path& directory() const { return command_.directory; }
  std::string out() const { return read_file(scratch_ / "out"); }
  std::string err() const { return read_file(scratch_ / "err"); }

  // Writes to its standard input.
  void send(std::string_view text = "\n") const;
  void signal(int number) const;
  bool running();
  // Waits for the next output line that starts with `prefix`, and gives the rest of it.
  std::string await_line(std::string_view prefix);
  // Waits until `condition` holds, which it must before the process ends.
  void await(std::string_view what, const std::function<bool()>& condition);
  // Closes its standard input and waits for its end.
  Outcome finish();

 private:
  Command command_;
  TempDir scratch_;
  pid_t pid_ = -1;
  int input_ = -1;
  std::size_t lines_read_bytes_ = 0;
  std::optional<int> status_;
};

Outcome run(Command command, std::string_view input = {});
Outcome run_memstat(Arguments arguments, std::string_view input = {});

// A program on PATH. Where it is absent, reports a skip, or a failure in CI.
std::optional<fs::path> find_program(const std::string& name);

}  // namespace memstat::test
