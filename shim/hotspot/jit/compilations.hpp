// The arena memory of running and finished compilations.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <vector>

#include "report/snapshot.hpp"
#include "shim/hotspot/jit/compile_task.hpp"

namespace memstat::hotspot::jit {

struct CompilationRecord {
  Task task;
  pid_t thread_id = 0;
  Nanoseconds start_ns = 0;
  Nanoseconds duration_ns = 0;
  Bytes peak_bytes = 0;
  MethodName method;
};

// One compiler thread's compilations. Only that thread calls it, from a hook; a dump reads from any.
class Meter {
 public:
  // Null where memory has run out. Meters are reused, and never freed.
  static Meter* acquire();
  void release();

  // 0 between compilations.
  int compile_id() const { return is_running_ ? record_.task.compile_id : 0; }
  // `setup_bytes` were taken for the task before the compiler proper began. As in HotSpot's MemStat, they are
  // no part of its peak. A compilation that is not `listed` counts only towards the sum of all.
  void begin(const Task& task, const MethodName& method, Bytes setup_bytes, bool listed);
  void add(Bytes bytes);
  void end();

  // For add_compilations, which holds the lock.
  static std::vector<Compilation> list_running();

 private:
  Meter* next_ = nullptr;
  bool in_use_ = false;
  bool is_running_ = false;
  bool is_listed_ = false;
  CompilationRecord record_;
  Bytes setup_bytes_ = 0;
  std::atomic<Bytes> bytes_{0};
  std::atomic<Bytes> peak_bytes_{0};
};

// The sum over all running compilations, and its peak.
struct ArenaSum {
  Bytes bytes = 0;
  Bytes peak_bytes = 0;
};

ArenaSum sum_of_running();

// From now on, each finished compilation is kept until take_unprinted.
void keep_for_printing();

// The rest allocates, so it is not for hooks.

struct Unprinted {
  std::vector<Compilation> compilations;
  // Those for which there was no room.
  Count dropped = 0;
};

Unprinted take_unprinted();

// The running ones, the largest, and the totals.
void add_compilations(Snapshot& snapshot);

}  // namespace memstat::hotspot::jit
