// Stops the JVM, so that its heap can be read in place.
//
// A thread of ours attaches and calls JVMTI's FollowReferences, but follows almost nothing: that gives a
// safepoint and the roots, under every collector. Following the rest that way would take several times as
// long, and naming a path would need a tag on each object.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "shim/os/deadline.hpp"

namespace memstat::hotspot::heap {

struct Root {
  enum class Kind : std::uint8_t { thread, local, jni_global, other };

  os::Address object;
  // For a local variable, its method's jmethodID. It belongs to the thread that came last.
  os::Address method : 56;
  Kind kind : 8;
};

struct Roots {
  // Every loaded class is among them.
  std::span<const Root> all;
  // How many virtual threads had their stacks looked at.
  std::size_t virtual_threads = 0;
};

// One at a time, inside an OwnScope.
class Safepoint {
 public:
  // Runs `job` on the JVM's own thread, inside an OwnScope, while Java threads stand still. They go on doing
  // so until resume(), but for no longer than the job took, or a tenth of a second. At the deadline it gives
  // up waiting for the JVM; a job that has begun must watch the deadline itself.
  Safepoint(const std::function<void(const Roots&)>& job, const os::Deadline& deadline);
  ~Safepoint();
  Safepoint(const Safepoint&) = delete;
  Safepoint& operator=(const Safepoint&) = delete;

  // Why the job did not run to its end, or null.
  const char* problem() const { return problem_; }
  // Lets the JVM go on, and gives the length of the pause.
  Nanoseconds resume();

 private:
  const os::Deadline& deadline_;
  const char* problem_ = nullptr;
  bool has_thread_ = false;
};

// A forked child has the JVM's memory but not its threads.
void forget_jvm_after_fork();

}  // namespace memstat::hotspot::heap
