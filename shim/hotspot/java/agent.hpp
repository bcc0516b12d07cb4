// Our connection to the JVM's tool interface, made without an agent flag and without a thread.
#pragma once

#include <cstdint>
#include <span>

#include "shim/hotspot/java/methods.hpp"

namespace memstat::hotspot::java {

// As AsyncGetCallTrace writes it.
struct RawFrame {
  std::int32_t bytecode_index;
  MethodId method;
};

// Connects, once the JVM is ready for it. Only from the start of a JNI method, where JNI may be called, and
// outside any OwnScope: what the JVM allocates for us is the JVM's memory.
void connect_to_jvm();

// Null while there is no connection.
const MethodReader* method_reader();
// Null unless connecting has failed for good.
const char* connection_failure();

// The calling thread's JNIEnv. Null on a thread that runs no Java, and before connecting or after the JVM's
// end. Not from an allocation of the dynamic loader's: this uses libjvm's thread-local storage.
void* java_thread();

// Innermost first. Empty where the thread has no Java frames, or they cannot be walked just now. The JVM may
// take faults on purpose, so this is not for an OwnScope.
std::span<const RawFrame> walk_stack(void* thread, std::span<RawFrame> room);

}  // namespace memstat::hotspot::java
