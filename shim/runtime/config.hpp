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
  // What did not work at the start. Each dump repeats it.
  std::vector<Note> notes;
};

// Reads the environment, warns of bad values, and sets up the classifier.
void load_config();
void update_config_after_fork();

// Only after load_config.
const Config& config();

// False in a vfork child, which shares our memory and must change none of it, and before load_config.
bool is_own_process();

// Whether dumps that nobody signalled for are wanted: in the root process, and in any JVM below it.
bool may_dump_unasked();

}  // namespace memstat::dump
