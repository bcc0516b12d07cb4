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
  bool complete = true;
  const auto need = [&](std::optional<std::size_t> value) {
    complete = complete && value;
    return value.value_or(0);
  };
  using vm_structs::field_offset;
  TaskReader reader;
  reader.thread_env_ = need(field_offset("CompilerThread", "_env"));
  reader.env_task_ = need(field_offset("ciEnv", "_task"));
  reader.task_method_ = need(field_offset("CompileTask", "_method"));
  reader.task_id_ = need(field_offset("CompileTask", "_compile_id"));
  reader.task_level_ = need(field_offset("CompileTask", "_comp_level"));
  reader.task_osr_bci_ = need(field_offset("CompileTask", "_osr_bci"));
  reader.method_const_ = need(field_offset("Method", "_constMethod"));
  reader.const_pool_ = need(field_offset("ConstMethod", "_constants"));
  reader.const_name_ = need(field_offset("ConstMethod", "_name_index"));
  reader.const_signature_ = need(field_offset("ConstMethod", "_signature_index"));
  reader.pool_holder_ = need(field_offset("ConstantPool", "_pool_holder"));
  reader.pool_length_ = need(field_offset("ConstantPool", "_length"));
  reader.pool_entries_ = need(vm_structs::type_size("ConstantPool"));
  reader.class_name_ = need(field_offset("Klass", "_name"));
  reader.symbol_length_ = need(field_offset("Symbol", "_length"));
  reader.symbol_body_ = need(field_offset("Symbol", "_body"));
  return complete ? std::optional(reader) : std::nullopt;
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

std::string_view TaskReader::text_of(Address symbol) const {
  if (symbol == 0) return "?";
  return {reinterpret_cast<const char*>(symbol + symbol_body_), load<std::uint16_t>(symbol + symbol_length_)};
}

std::string_view TaskReader::constant(Address pool, std::size_t index) const {
  if (index >= load<std::uint32_t>(pool + pool_length_)) return "?";
  return text_of(load<Address>(pool + pool_entries_ + index * sizeof(Address)));
}

MethodName TaskReader::name_of(Address method) const {
  const auto const_method = load<Address>(method + method_const_);
  const auto pool = load<Address>(const_method + const_pool_);
  MethodName name;
  for (const char letter : text_of(load<Address>(load<Address>(pool + pool_holder_) + class_name_))) {
    name.add(letter == '/' ? '.' : letter);
  }
  return name.add("::")
      .add(constant(pool, load<std::uint16_t>(const_method + const_name_)))
      .add(constant(pool, load<std::uint16_t>(const_method + const_signature_)));
}

}  // namespace memstat::hotspot::jit
