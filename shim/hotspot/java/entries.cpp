// Whom the JVM works for, told by the function through which a thread has entered it.
#include "shim/classify/frames.hpp"
#include "shim/classify/jvm.hpp"
#include "shim/hotspot/java/callers.hpp"
#include "shim/hotspot/java/walker.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/tags.hpp"
#include "shim/os/system.hpp"
#include "shim/os/text.hpp"

namespace memstat::classify::jvm {
namespace {

enum class Entry {
  // Such as a thread's start routine, or a helper of compiled code.
  internal,
  // Only in a stripped libjvm.
  unnamed,
  // JNI or JVMTI.
  interface,
  // A native method of the JDK's whose very purpose takes memory.
  allocating_method,
  other_method,
};

struct EntryName {
  std::string_view start;
  Entry kind;
};

// The first that matches.
constexpr auto kEntryNames = std::to_array<EntryName>({
    {"Unsafe_AllocateMemory", Entry::allocating_method},
    {"Unsafe_ReallocateMemory", Entry::allocating_method},
    {"JVM_InternString", Entry::allocating_method},
    {"JVM_StartThread", Entry::allocating_method},
    // Nobody is to blame for starting the JVM, or for ending it.
    {"JNI_CreateJavaVM", Entry::other_method},
    {"jni_DestroyJavaVM", Entry::other_method},
    {"JVM_", Entry::other_method},
    {"Unsafe_", Entry::other_method},
    {"MHN_", Entry::other_method},
    {"jni_", Entry::interface},
    {"checked_jni_", Entry::interface},
    {"jvmti_", Entry::interface},
});

// Some JDKs give these functions C++'s linkage, which puts "_Z", "L" and a length before the name.
std::string_view without_mangling(std::string_view function) {
  const std::size_t start = function.starts_with("_Z") ? function.find_first_not_of("L0123456789", 2) : 0;
  return function.substr(std::min(start, function.size()));
}

Entry kind_of(FrameRecord& entry) {
  const std::string_view function = without_mangling(function_of(entry));
  if (function.empty()) return Entry::unnamed;
  const auto* found = std::ranges::find_if(
      kEntryNames, [&](const EntryName& name) { return function.starts_with(name.start); });
  return found == kEntryNames.end() ? Entry::internal : found->kind;
}

// They start threads, and run constructors and destructors.
bool is_runtime(const os::Module& module) {
  return os::starts_with_any(module.file_name, {"ld-", "libc.", "libc-", "libpthread"}) ||
         module.placement.contains(os::address_of(&kEntryNames));
}

// Their own blocks last for one call, and come from countless stacks.
bool is_core_of_jdk(const os::Module& module) {
  return os::starts_with_any(module.file_name, {"libjava.so", "libjli.so", "libjimage.so", "libverify.so"});
}

bool is_library(const FrameRecord* frame) {
  return frame != nullptr && frame->module != nullptr && !is_runtime(*frame->module);
}

StackWish wish_of_call(const Call& call) {
  if (is_for_library(call)) return StackWish::always;
  const Entry kind = kind_of(*call.entry);
  if (kind == Entry::allocating_method) return StackWish::always;
  if (kind == Entry::other_method || is_library(call.caller)) return StackWish::now_and_then;
  if (kind == Entry::internal || call.caller == nullptr || call.caller->module != nullptr)
    return StackWish::never;
  // Generated code is the caller: a native method has jumped to JNI, or Unsafe has no name here.
  return kind == Entry::interface ? StackWish::always : StackWish::in_native_method;
}

}  // namespace

bool has_frame_pointers(const os::Module& module) {
  const hotspot::LibJvm* jvm = hotspot::libjvm();
  return jvm != nullptr && jvm->module == &module && jvm->is_hotspot();
}

bool is_surely_entry(FrameRecord& frame) {
  return kind_of(frame) == Entry::allocating_method;
}

bool has_callers_to_tell_apart(const Call& call) {
  const Entry kind = kind_of(*call.entry);
  if (kind == Entry::allocating_method || kind == Entry::other_method) return false;
  return kind == Entry::interface || is_library(call.caller);
}

bool is_interface_wrapper(FrameRecord& frame) {
  return frame.module != nullptr &&
         os::starts_with_any(function_of(frame), {"_ZN7JNIEnv_", "_ZN7JavaVM_", "_ZN9_jvmtiEnv"});
}

bool is_for_library(const Call& call) {
  return is_library(call.caller) && !is_core_of_jdk(*call.caller->module) && has_callers_to_tell_apart(call);
}

Callee callee_at(os::Address return_address) {
  using namespace hotspot::java;
  const hotspot::LibJvm* jvm = hotspot::libjvm();
  const Layout* known =
      jvm == nullptr || jvm->module->placement.contains(return_address) ? nullptr : layout();
  const CodeKind kind = known == nullptr ? CodeKind::unknown : code_at(*known, return_address).kind;
  if (kind != CodeKind::interpreter && kind != CodeKind::native_wrapper) {
    return {.is_foreign = kind == CodeKind::stub_with_frame};
  }
  const std::optional<JavaFrame> top = Walker(*known).next();
  return {.function = top ? native_function_of(*known, top->place.method) : 0};
}

bool has_java_stacks() {
  const hotspot::LibJvm* jvm = hotspot::libjvm();
  return hotspot::java::names_callers && jvm != nullptr && jvm->is_hotspot();
}

StackWish stack_wish(const FrameRecord& site, const Call& call, track::TagCode tag) {
  // Arenas pass their chunks on to each other.
  if (!has_java_stacks() || hotspot::tag_name(tag) == category::kArenaChunk) return StackWish::never;
  // JDK 25's Unsafe leaves no frame, and only its tag tells.
  if (site.module == nullptr || hotspot::tag_name(tag) == category::kOther) return StackWish::always;
  if (call.entry != nullptr) return wish_of_call(call);
  return is_library(&site) && !is_core_of_jdk(*site.module) ? StackWish::always : StackWish::never;
}

}  // namespace memstat::classify::jvm
