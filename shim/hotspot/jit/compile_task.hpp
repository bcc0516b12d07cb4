// What a compiler thread is working on. Each thread asks only about itself, so nothing that is read here can
// be freed meanwhile. Nothing here calls malloc.
#pragma once

#include <optional>
#include <span>

#include "shim/hotspot/jit/method_pattern.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/method_names.hpp"

namespace memstat::hotspot::jit {

bool can_find_compiler_thread(const LibJvm& jvm);
// HotSpot's CompilerThread for the calling thread, or 0. Only once the JVM has started a thread.
os::Address current_compiler_thread(const LibJvm& jvm);
// The words that a CompilerThread has beyond a JavaThread's. It reads vmStructs.
std::span<const os::Address> own_fields(os::Address compiler_thread);

struct Task {
  os::Address method = 0;
  int compile_id = 0;
  int tier = 0;
  bool osr = false;
};

class TaskReader {
 public:
  // Empty where vmStructs lacks a field.
  static std::optional<TaskReader> find();

  // Empty between compilations.
  std::optional<Task> current_task(os::Address compiler_thread) const;
  MethodName name_of(os::Address method) const;

 private:
  MethodNames names_;
  // Offsets, each named for its type and field.
  std::size_t thread_env_, env_task_;
  std::size_t task_method_, task_id_, task_level_, task_osr_bci_;
};

}  // namespace memstat::hotspot::jit
