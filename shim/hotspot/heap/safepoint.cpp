#include "shim/hotspot/heap/safepoint.hpp"

#include <jvmti.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <exception>
#include <string_view>

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/text.hpp"
#include "shim/track/mappings.hpp"

namespace memstat::hotspot::heap {
namespace {

constexpr std::size_t kMostRoots = 1 << 20;
constexpr std::size_t kStackBytes = 1 << 20;
// The host's static TLS comes out of it.
constexpr std::size_t kThreadStackBytes = 8 << 20;
constexpr Nanoseconds kShortestLingerNs = 100 * kMillisecondNs;
constexpr Nanoseconds kPollNs = 2 * kMillisecondNs;

// Only from `waiting` can two threads move: the JVM's to `working`, or the caller's to `released`.
enum State : std::uint32_t { kIdle, kWaiting, kWorking, kLingering, kReleased };

// Static, since the attached thread can outlive a caller that has given up.
struct Session {
  std::atomic<std::uint32_t> state{kIdle};
  std::atomic<long> thread_id{0};
  std::atomic<const char*> problem{nullptr};
  std::atomic<Nanoseconds> began_ns{0};
  std::atomic<Nanoseconds> ended_ns{0};
  const std::function<void(const Roots&)>* job = nullptr;
  Root* roots = nullptr;
  std::size_t root_count = 0;
  std::size_t virtual_threads = 0;
  bool has_sentinel = false;
};

constinit Session session;
// On the JVM thread's own stack, the addresses that a job handles would later pass for pointers of the
// host's.
constinit os::SideStack job_stack(kStackBytes);
// A stack of glibc's would go to a later thread of the host's, with a table of thread-local storage that is
// in our private heap, where no search looks.
constinit os::SideStack thread_stack(kThreadStackBytes);
constinit bool is_forked_jvm = false;
// Kept, since the JVM frees a disposed one only much later.
constinit jvmtiEnv* tool = nullptr;

bool move(State from, State to) {
  std::uint32_t expected = from;
  if (!session.state.compare_exchange_strong(expected, to)) return false;
  os::futex_wake(session.state);
  return true;
}

// JVMTI reports a parked virtual thread's stack only on visiting it, so it is led from the JDK's lists of
// threads, through the classes that these are made of. Tags above those count the searches.
enum : jlong { kListOfThreads = 1, kPartOfList, kVirtualThread };
constinit jlong sentinel_tag = kVirtualThread;

jlong tag_for(std::string_view signature) {
  if (signature.starts_with("Ljdk/internal/vm/ThreadContainers")) return kListOfThreads;
  if (signature == "Ljava/lang/VirtualThread;") return kVirtualThread;
  const bool is_part = os::starts_with_any(
      signature, {"Ljava/util/concurrent/ConcurrentHashMap", "[Ljava/util/concurrent/ConcurrentHashMap",
                  "Ljava/lang/ref/WeakReference;", "Ljava/util/concurrent/ThreadPerTaskExecutor",
                  "Ljdk/internal/vm/SharedThreadContainer", "Ljdk/internal/misc/ThreadFlock"});
  return is_part ? jlong{kPartOfList} : 0;
}

// The references that this makes keep each class loaded, and bring it among the roots.
bool pin_classes() {
  jint count = 0;
  jclass* classes = nullptr;
  if (tool->GetLoadedClasses(&count, &classes) != JVMTI_ERROR_NONE) return false;
  constexpr jint kFirstWithVirtualThreads = 19;
  jint version = 0;
  tool->GetVersionNumber(&version);
  if ((version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR >= kFirstWithVirtualThreads) {
    for (jclass type : std::span(classes, count)) {
      char* signature = nullptr;
      if (tool->GetClassSignature(type, &signature, nullptr) != JVMTI_ERROR_NONE) continue;
      if (const jlong tag = tag_for(signature)) tool->SetTag(type, tag);
      tool->Deallocate(reinterpret_cast<unsigned char*>(signature));
    }
  }
  tool->Deallocate(reinterpret_cast<unsigned char*>(classes));
  return true;
}

void run_job() {
  if (!move(kWaiting, kWorking)) return;
  const os::OwnScope scope;
  session.problem = "memstat had no memory for the Java heap's search";
  job_stack.run([] {
    try {
      (*session.job)({{session.roots, session.root_count}, session.virtual_threads});
      session.problem = nullptr;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the problem is set
    }
  });
  const Nanoseconds now_ns = os::clock_ns();
  const Nanoseconds end_ns = now_ns + std::max(now_ns - session.began_ns, kShortestLingerNs);
  move(kWorking, kLingering);
  for (Nanoseconds left_ns = end_ns - now_ns; left_ns > 0 && session.state == kLingering;
       left_ns = end_ns - os::clock_ns()) {
    os::futex_wait(session.state, kLingering, left_ns);
  }
}

// JVMTI gives no address, but the tag lies in HotSpot's CallbackWrapper: {..., object, size, tag, class tag}.
os::Address object_beside(const jlong* tag, jlong size, jlong class_tag) {
  return tag[-1] == size && tag[1] == class_tag ? tag[-2] : 0;
}

Root make_root(os::Address object, jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info) {
  switch (kind) {
    case JVMTI_HEAP_REFERENCE_THREAD:
      return {object, 0, Root::Kind::thread};
    case JVMTI_HEAP_REFERENCE_STACK_LOCAL:
      return {object, os::address_of(info->stack_local.method), Root::Kind::local};
    case JVMTI_HEAP_REFERENCE_JNI_LOCAL:
      return {object, os::address_of(info->jni_local.method), Root::Kind::local};
    case JVMTI_HEAP_REFERENCE_JNI_GLOBAL:
      return {object, 0, Root::Kind::jni_global};
    default:
      return {object, 0, Root::Kind::other};
  }
}

jint abort_because(const char* problem) {
  session.problem = problem;
  return JVMTI_VISIT_ABORT;
}

// HotSpot reports all roots, and then visits objects from a stack. The first thread is put at the bottom of
// that stack as a sentinel, so all else has been reported when its turn comes.
jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, jlong class_tag,
                          jlong, jlong size, jlong* tag, jlong* referrer_tag, jint, void*) {
  if (session.state != kWaiting) return JVMTI_VISIT_ABORT;
  if (session.began_ns == 0) session.began_ns = os::clock_ns();
  if (referrer_tag != nullptr) {
    if (*referrer_tag == sentinel_tag) {
      *referrer_tag = 0;
      run_job();
      return JVMTI_VISIT_ABORT;
    }
    if (class_tag == kVirtualThread) ++session.virtual_threads;
    return class_tag != 0 ? JVMTI_VISIT_OBJECTS : 0;
  }

  const os::Address object = object_beside(tag, size, class_tag);
  if (object == 0) return abort_because("this JVM's JVMTI is not laid out as memstat expects");
  if (session.root_count == kMostRoots) return abort_because("the JVM has over a million roots");
  session.roots[session.root_count++] = make_root(object, kind, info);
  if (session.has_sentinel) return *tag == kListOfThreads ? JVMTI_VISIT_OBJECTS : 0;
  if (kind != JVMTI_HEAP_REFERENCE_THREAD) return 0;
  session.has_sentinel = true;
  *tag = sentinel_tag;
  return JVMTI_VISIT_OBJECTS;
}

bool connect(JavaVM* vm) {
  void* interface = nullptr;
  if (tool == nullptr && vm->GetEnv(&interface, JVMTI_VERSION_1_1) == JNI_OK)
    tool = static_cast<jvmtiEnv*>(interface);
  jvmtiCapabilities capabilities{};
  capabilities.can_tag_objects = 1;
  return tool != nullptr && tool->AddCapabilities(&capabilities) == JVMTI_ERROR_NONE;
}

void attach_and_stop(JavaVM* vm) {
  std::array name = std::to_array("memstat");
  JavaVMAttachArgs arguments{JNI_VERSION_1_6, name.data(), nullptr};
  void* jni = nullptr;
  session.problem = "the JVM did not let a thread attach; its heap may be full";
  if (vm->AttachCurrentThreadAsDaemon(&jni, &arguments) != JNI_OK) return;
  session.problem = "the JVM refused a walk of its heap; it may be starting or ending";
  if (connect(vm) && pin_classes()) {
    jvmtiHeapCallbacks callbacks{};
    callbacks.heap_reference_callback = on_reference;
    tool->FollowReferences(0, nullptr, nullptr, &callbacks, nullptr);
    session.ended_ns = os::clock_ns();
  }
  vm->DetachCurrentThread();
}

// Outside any OwnScope: what the JVM allocates here is its own. It may wait for ever, once the JVM has ended.
void* run_attached_thread(void* vm) {
  session.thread_id = os::system_call(SYS_gettid);
  // The JVM opens the other signals that it needs.
  sigset_t faults;
  sigemptyset(&faults);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP}) {
    sigaddset(&faults, signal);
  }
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
  attach_and_stop(static_cast<JavaVM*>(vm));
  const os::OwnScope scope;
  // HotSpot has mapped its guard pages into the stack, and leaves them there.
  const os::Address stack = os::address_of(thread_stack.base());
  track::Mappings().unmap(stack, stack + kThreadStackBytes, track::present_generation());
  os::unmap_pages(session.roots, kMostRoots * sizeof(Root));
  session.state = kIdle;
  os::futex_wake(session.state);
  return nullptr;
}

// Older JVMs count as created from the start, and crash if a thread attaches too early. By the time of a
// fourth Java thread they are ready for it.
JavaVM* running_vm() {
  constexpr int kThreadsOnceReady = 4;
  const auto threads = vm_structs::static_address("Threads", "_number_of_threads");
  auto* get_vms =
      reinterpret_cast<decltype(&JNI_GetCreatedJavaVMs)>((*libjvm())[JvmSymbol::created_java_vms].start);
  if (get_vms == nullptr || !threads || os::load<int>(*threads) < kThreadsOnceReady) return nullptr;
  JavaVM* vm = nullptr;
  jsize count = 0;
  return get_vms(&vm, 1, &count) == JNI_OK && count == 1 ? vm : nullptr;
}

bool is_thread_gone() {
  if (session.state != kIdle) return false;
  if (session.thread_id != 0 &&
      os::system_call(SYS_tgkill, os::system_call(SYS_getpid), session.thread_id.load(), 0) != 0)
    session.thread_id = 0;
  return session.thread_id == 0;
}

const char* start_session(const std::function<void(const Roots&)>& job) {
  if (is_forked_jvm) return "this is a forked copy of a JVM";
  if (!is_thread_gone()) return "the JVM has still not stopped for an earlier search";
  JavaVM* vm = running_vm();
  if (vm == nullptr) return "the JVM is starting or has ended";
  session.roots =
      static_cast<Root*>(thread_stack.reserve() ? os::map_pages(kMostRoots * sizeof(Root)) : nullptr);
  if (session.roots == nullptr) return "memstat had no memory for the JVM's roots";
  session.job = &job;
  session.root_count = session.virtual_threads = 0;
  session.began_ns = session.ended_ns = 0;
  session.has_sentinel = false;
  session.state = kWaiting;
  ++sentinel_tag;

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, thread_stack.base() + os::page_bytes(),
                        kThreadStackBytes - os::page_bytes());
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_attached_thread, vm);
  pthread_attr_destroy(&attributes);
  if (error == 0) return nullptr;
  os::unmap_pages(session.roots, kMostRoots * sizeof(Root));
  session.state = kIdle;
  return "no thread could be started";
}

}  // namespace

Safepoint::Safepoint(const std::function<void(const Roots&)>& job, const os::Deadline& deadline)
    : deadline_(deadline), problem_(start_session(job)), has_thread_(problem_ == nullptr) {
  if (!has_thread_) return;
  for (std::uint32_t state = session.state; state == kWaiting || state == kWorking; state = session.state) {
    if (deadline.has_passed() && move(kWaiting, kReleased)) {
      problem_ = "the JVM did not stop within MEMSTAT_HOLDERS_BUDGET";
      return;
    }
    os::futex_wait(session.state, state, kPollNs);
  }
  problem_ = session.problem;
}

Safepoint::~Safepoint() {
  if (has_thread_) move(kLingering, kReleased);
}

Nanoseconds Safepoint::resume() {
  if (!has_thread_) return 0;
  move(kLingering, kReleased);
  while (!is_thread_gone() && !deadline_.has_passed()) {
    os::futex_wait(session.state, session.state, kPollNs);
  }
  if (session.began_ns == 0) return 0;
  return (session.ended_ns == 0 ? os::clock_ns() : session.ended_ns.load()) - session.began_ns;
}

void forget_jvm_after_fork() {
  is_forked_jvm = libjvm() != nullptr;
}

}  // namespace memstat::hotspot::heap
