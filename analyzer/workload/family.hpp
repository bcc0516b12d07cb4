// Runs a command, and watches which JVMs start below it. One that is killed leaves no other trace.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace memstat {

struct SeenJvm {
  std::vector<std::string> command_line;
  bool is_running = true;
};

class Family {
 public:
  // `become_command` runs in a child, whose standard output is our standard error.
  explicit Family(const std::function<void()>& become_command);
  // Asks a command that still runs to end.
  ~Family();
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;

  // Both throw Interrupted. This one gives the status as from waitpid.
  int await_command();
  // A script may signal its JVM and end without waiting for it. Gives up after some seconds.
  void await_jvms(const std::function<bool(const SeenJvm&)>& matters);

  pid_t command_pid() const { return command_pid_; }
  bool had_children() const { return had_children_; }
  const std::map<pid_t, SeenJvm>& jvms() const { return jvms_; }

 private:
  void reap();
  void look();

  pid_t command_pid_;
  bool has_ended_ = false;
  int status_ = 0;
  bool had_children_ = false;
  std::map<pid_t, SeenJvm> jvms_;
};

}  // namespace memstat
