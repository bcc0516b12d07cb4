// Taking a dump. It works on any thread and inside a signal handler: it uses its own stack and heap, and no
// lock of libc's.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "report/snapshot.hpp"

namespace memstat::dump {

// Sets address space aside, so that a host which has used up its own can still have a dump.
void reserve_room_for_dumps();

// Runs `work` while no other dump runs, on a stack of our own. An exception from it is logged.
// Once the process has begun to exit, it does nothing.
void run_exclusively(const std::function<void()>& work);

struct Written {
  Snapshot snapshot;
  // Without ".txt" and ".json". Empty where the files could not be written, which has been logged.
  std::string prefix;
};

// Takes the next dump, writes its files, and prints it if `may_print` and the settings say so.
// It has holders if `with_holders` or the settings say so. Only inside run_exclusively.
Written write_dump(Trigger trigger, bool may_print, bool with_holders = false);

// Searches for what holds each tracked block. Only inside run_exclusively.
void add_holders(Snapshot& snapshot, bool is_called_by_jvm = false);

// Fills in a pattern's placeholders, and makes the path absolute.
std::string output_path(std::string pattern, const ProcessInfo& process);

// Notes that a signal has asked for a dump. Several requests can be answered by one dump.
void note_dump_request();
bool has_dump_request();
// False where there was none. Only inside run_exclusively.
bool answer_dump_request();

// Waits for a dump that is being written, and writes those that are still due.
void finish_dumps();
void restart_dumps_after_fork();

}  // namespace memstat::dump
