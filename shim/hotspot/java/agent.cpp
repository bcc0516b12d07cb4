#include "shim/hotspot/java/agent.hpp"

#include <jvmti.h>
#include <ucontext.h>

#include <atomic>
#include <cerrno>

#include "shim/hotspot/libjvm.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot::java {
namespace {

enum class State { waiting, connecting, connected, ended };

struct CallTrace {
  void* thread;
  jint frame_count;
  RawFrame* frames;
};

using AsyncGetCallTrace = void(CallTrace*, jint, const ucontext_t*);

constinit std::atomic<State> state{State::waiting};
constinit std::atomic<const char*> failure{nullptr};
constinit JavaVM* vm = nullptr;
constinit AsyncGetCallTrace* get_call_trace = nullptr;
constinit std::optional<MethodReader> reader;

// An array that JVMTI allocates.
template <typename T>
struct ToolArray {
  explicit ToolArray(jvmtiEnv* owner) : tool(owner) {}
  ToolArray(const ToolArray&) = delete;
  ToolArray& operator=(const ToolArray&) = delete;
  ~ToolArray() { tool->Deallocate(reinterpret_cast<unsigned char*>(items)); }

  T* begin() const { return items; }
  T* end() const { return items + size; }

  jvmtiEnv* tool;
  jint size = 0;
  T* items = nullptr;
};

// AsyncGetCallTrace gives only those method ids that somebody has asked for before.
void JNICALL create_method_ids(jvmtiEnv* tool, JNIEnv*, jthread, jclass type) {
  ToolArray<jmethodID> methods(tool);
  tool->GetClassMethods(type, &methods.size, &methods.items);
}

bool listen(jvmtiEnv* tool) {
  jvmtiEventCallbacks callbacks{};
  // AsyncGetCallTrace refuses to work unless somebody listens for this one.
  callbacks.ClassLoad = [](jvmtiEnv*, JNIEnv*, jthread, jclass) {};
  callbacks.ClassPrepare = create_method_ids;
  callbacks.VMDeath = [](jvmtiEnv*, JNIEnv*) { state = State::ended; };
  bool listening = tool->SetEventCallbacks(&callbacks, sizeof callbacks) == JVMTI_ERROR_NONE;
  for (const jvmtiEvent event : {JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE}) {
    listening = listening && tool->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr) == JVMTI_ERROR_NONE;
  }
  return listening;
}

// Whether `candidate` reads the class's methods as JVMTI does.
bool agrees_with_tool(const MethodReader& candidate, jvmtiEnv* tool, jclass type) {
  ToolArray<jmethodID> methods(tool);
  tool->GetClassMethods(type, &methods.size, &methods.items);
  int compared = 0;
  for (jmethodID method : methods) {
    const MethodId id = os::address_of(method);
    jlocation first = 0;
    jlocation last = 0;
    if (tool->GetMethodLocation(method, &first, &last) != JVMTI_ERROR_NONE) continue;
    if (candidate.probe_code_bytes(id) != last + 1) return false;
    ToolArray<char> name(tool);
    tool->GetMethodName(method, &name.items, nullptr, nullptr);
    if (name.items == nullptr || candidate.name(id) != name.items) return false;
    ToolArray<jvmtiLineNumberEntry> lines(tool);
    tool->GetLineNumberTable(method, &lines.size, &lines.items);
    for (const jvmtiLineNumberEntry& entry : lines) {
      if (candidate.line(id, static_cast<int>(entry.start_location)) != entry.line_number) return false;
    }
    ++compared;
  }
  return compared != 0;
}

std::optional<MethodReader> checked_reader(jvmtiEnv* tool, JNIEnv* jni) {
  constexpr jint kFirstWithoutZeros = 20;
  jint version = 0;
  tool->GetVersionNumber(&version);
  std::optional<MethodReader> candidate = MethodReader::create();
  if (candidate && (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR >= kFirstWithoutZeros) {
    candidate->expect_integers_without_zeros();
  }
  // FindClass would run the application's class loader.
  jthread self = nullptr;
  if (!candidate || tool->GetCurrentThread(&self) != JVMTI_ERROR_NONE || self == nullptr) return std::nullopt;
  jclass class_class = jni->GetObjectClass(jni->GetObjectClass(self));
  return agrees_with_tool(*candidate, tool, class_class) ? candidate : std::nullopt;
}

// Gives the reason for a failure.
const char* prepare(jvmtiEnv* tool, JNIEnv* jni) {
  jvmtiCapabilities capabilities{};
  capabilities.can_get_line_numbers = 1;
  tool->AddCapabilities(&capabilities);
  reader = checked_reader(tool, jni);
  if (!reader) return "this JVM's methods are not laid out as memstat expects";
  if (!listen(tool)) return "this JVM does not report class loading";
  ToolArray<jclass> classes(tool);
  tool->GetLoadedClasses(&classes.size, &classes.items);
  for (jclass type : classes) {
    create_method_ids(tool, jni, nullptr, type);
  }
  return nullptr;
}

State fail(const char* reason) {
  failure = reason;
  return State::ended;
}

State try_to_connect(const LibJvm& jvm) {
  auto* get_vms = reinterpret_cast<decltype(&JNI_GetCreatedJavaVMs)>(jvm[JvmSymbol::created_java_vms].start);
  get_call_trace = reinterpret_cast<AsyncGetCallTrace*>(jvm[JvmSymbol::async_get_call_trace].start);
  if (get_vms == nullptr || get_call_trace == nullptr) return fail("this JVM has no AsyncGetCallTrace");

  jsize count = 0;
  void* thread = nullptr;
  if (get_vms(&vm, 1, &count) != JNI_OK || count == 0 || vm->GetEnv(&thread, JNI_VERSION_1_6) != JNI_OK) {
    return State::waiting;
  }
  auto* jni = static_cast<JNIEnv*>(thread);
  if (jni->ExceptionCheck()) return State::waiting;
  void* interface = nullptr;
  const jint status = vm->GetEnv(&interface, JVMTI_VERSION_1_1);
  // Its answer until the JVM has started.
  if (status == JNI_EDETACHED) return State::waiting;
  if (status != JNI_OK) return fail("this JVM has no JVMTI");

  // -Xcheck:jni wants room asked for, and each loaded class takes a reference.
  constexpr jint kLocalReferences = 1 << 15;
  auto* tool = static_cast<jvmtiEnv*>(interface);
  const char* reason = "the JVM refused a JNI frame";
  if (jni->PushLocalFrame(kLocalReferences) == JNI_OK) {
    reason = prepare(tool, jni);
    jni->PopLocalFrame(nullptr);
  }
  if (reason == nullptr) return State::connected;
  jni->ExceptionClear();
  tool->DisposeEnvironment();
  return fail(reason);
}

}  // namespace

void connect_to_jvm() {
  const LibJvm* jvm = libjvm();
  State expected = State::waiting;
  if (jvm == nullptr || state != expected || !state.compare_exchange_strong(expected, State::connecting))
    return;
  const int error = errno;
  // The JVM can end meanwhile.
  expected = State::connecting;
  state.compare_exchange_strong(expected, try_to_connect(*jvm));
  errno = error;
}

const MethodReader* method_reader() {
  return state != State::waiting && state != State::connecting && reader ? &*reader : nullptr;
}

const char* connection_failure() {
  return failure;
}

void* java_thread() {
  void* thread = nullptr;
  return state == State::connected && vm->GetEnv(&thread, JNI_VERSION_1_6) == JNI_OK ? thread : nullptr;
}

std::span<const RawFrame> walk_stack(void* thread, std::span<RawFrame> room) {
  // A thread that has left Java code has noted its last frame. For one that has not, this says "unknown".
  static constexpr ucontext_t kNoRegisters{};
  CallTrace trace{thread, 0, room.data()};
  get_call_trace(&trace, static_cast<jint>(room.size()), &kNoRegisters);
  return room.first(std::max(trace.frame_count, 0));
}

}  // namespace memstat::hotspot::java
