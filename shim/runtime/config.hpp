// The settings of this process. They are read once, in the library's constructor.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "report/settings.hpp"
#include "report/snapshot.hpp"

namespace memstat::dump {

struct Config {
  Settings settings;
  // Where the process started. A relative output path counts from here, wherever the host goes later.
  std::string directory;
  std::int64_t start_unix_ns = 0;
  // False in a child that only inherited the settings.
  bool is_root = true;
  // 0 in a process that was not forked since its program began.
  pid_t forked_from = 0;
  // What did not work at the start. Each dump repeats it.
  std::vector<Note> notes;
};

// Reads the environment, warns of bad values, and sets up the classifier.
void load_config();
// The same for an agent, whose settings come with its request. A later call replaces them.
void load_agent_config(const Environment& variables);
// Adds to what each dump repeats. Only before the reporter has started.
void add_standing_note(Note note);
void update_config_after_fork();

// Only after load_config.
const Config& config();

// False in a vfork child, which shares our memory and must change none of it, and before load_config.
bool is_own_process();

// Whether dumps that nobody signalled for are wanted: in the root process, in a daemon that it has become,
// and in any JVM below it.
bool may_dump_unasked();

// A daemon is a fork of the root process that has left its terminal and outlived its parent.
void note_new_session();
bool may_become_daemon();

// Notices that, and a restore from a checkpoint, which can change the pid and the clock. Only the reporter
// calls it, since no fork has a copy of that thread.
void review_process();

}  // namespace memstat::dump
