// A program that runs under the shim.
#pragma once

#include <csignal>
#include <string_view>

#include "report/snapshot.hpp"
#include "tests/support/process.hpp"

namespace memstat::test {

// Puts the shim, in its build with checks, first in the command's LD_PRELOAD.
Command with_shim(Command command);

// A program or library built from tests/preload/hosts.
std::string native_host(const std::string& file_name);
// A library in the system's folders, such as "libjemalloc.so.2". Where it is absent, a skip or a failure in
// CI.
std::optional<std::string> system_library(const std::string& file_name);

// What can follow the shim in LD_PRELOAD: nothing for glibc, and each other allocator that is installed.
std::vector<std::string> allocators();

// Has bash run a line, such as "ulimit -v 1000", and then become the command.
Command after_shell(const std::string& line, Command command);

// Lets the process end, and checks that its status is 0.
Outcome finish_cleanly(Process& process);

class Host : public Process {
 public:
  explicit Host(Command command) : Process(with_shim(std::move(command))) {}

  // Signals the host and reads the dump that follows. It needs the default MEMSTAT_OUTPUT, and no other
  // dumps.
  Snapshot dump(int signal_number = SIGUSR2);
  // Waits for the line at which the host pauses, takes a dump there, and lets the host go on.
  Snapshot dump_at(std::string_view line);
  // Waits for a dump by its number.
  Snapshot await_dump(int number);
  // The kernel's exact count.
  Bytes rss_bytes() const;
  fs::path dump_path(int number, const std::string& extension = ".txt") const;

 private:
  int dumps_ = 0;
};

// An empty one where the report has none of that name.
Category category(const Snapshot& snapshot, std::string_view name);
// The largest site whose first frame's name contains the text. Throws where there is none.
Site site_in(const Snapshot& snapshot, std::string_view function);
// The sum of the resident rows of that kind whose name contains the text.
Bytes resident_bytes(const Snapshot& snapshot, RowKind kind, std::string_view name = "");
// An empty one where the report has none of that name.
ThreadPool pool(const Snapshot& snapshot, std::string_view name);
// The report's text, for a failure message.
std::string describe(const Snapshot& snapshot);

}  // namespace memstat::test
