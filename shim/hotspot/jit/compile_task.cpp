#include "shim/hotspot/jit/compile_task.hpp"

#include <pthread.h>

#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/system.hpp"
#include "shim/track/thread_state.hpp"

namespace memstat::hotspot::jit {
namespace {

using os::Address;
using os::load;

// InvocationEntryBci: the compilation is of the whole method.
constexpr int kNoOsr = -1;

Extent thread_key(const LibJvm& jvm) {
  return jvm[JvmSymbol::thread_key] ? jvm[JvmSymbol::thread_key] : jvm[JvmSymbol::thread_index];
}

}  // namespace

bool can_find_compiler_thread(const LibJvm& jvm) {
  return thread_key(jvm).size == sizeof(pthread_key_t) && jvm[JvmSymbol::compiler_thread_vtable];
}

Address current_compiler_thread(const LibJvm& jvm) {
  // HotSpot clears this before it frees the object.
  const Address thread = os::address_of(pthread_getspecific(load<pthread_key_t>(thread_key(jvm).start)));
  return thread != 0 && jvm[JvmSymbol::compiler_thread_vtable].contains(load<Address>(thread)) ? thread : 0;
}

std::span<const Address> own_fields(Address compiler_thread) {
  const std::optional<std::size_t> start = vm_structs::type_size("JavaThread");
  const std::optional<std::size_t> end = vm_structs::type_size("CompilerThread");
  if (!start || !end || *end < *start) return {};
  return {reinterpret_cast<const Address*>(compiler_thread + *start), (*end - *start) / sizeof(Address)};
}

std::optional<TaskReader> TaskReader::find() {
  vm_structs::Needs need;
  using vm_structs::field_offset;
  TaskReader reader;
  reader.thread_env_ = need(field_offset("CompilerThread", "_env"));
  reader.env_task_ = need(field_offset("ciEnv", "_task"));
  reader.task_method_ = need(field_offset("CompileTask", "_method"));
  reader.task_id_ = need(field_offset("CompileTask", "_compile_id"));
  reader.task_level_ = need(field_offset("CompileTask", "_comp_level"));
  reader.task_osr_bci_ = need(field_offset("CompileTask", "_osr_bci"));
  reader.names_ = need(MethodNames::find());
  return need.all_met ? std::optional(reader) : std::nullopt;
}

std::optional<Task> TaskReader::current_task(Address compiler_thread) const {
  // A ciEnv is a local variable of the function that runs the compilation.
  const auto env = load<Address>(compiler_thread + thread_env_);
  if (!track::this_thread.is_on_stack(env)) return std::nullopt;
  // It has no task while a compiler sets itself up.
  const auto task = load<Address>(env + env_task_);
  if (task == 0) return std::nullopt;
  return Task{load<Address>(task + task_method_), load<int>(task + task_id_), load<int>(task + task_level_),
              load<int>(task + task_osr_bci_) != kNoOsr};
}

MethodName TaskReader::name_of(Address method) const {
  MethodName name;
  names_.add_dotted_class_name(method, name);
  return name.add("::").add(names_.name(method)).add(names_.signature(method));
}

}  // namespace memstat::hotspot::jit
