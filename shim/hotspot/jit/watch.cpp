#include "shim/hotspot/jit/watch.hpp"

#include <algorithm>
#include <utility>

#include "shim/hotspot/jit/chunk_traffic.hpp"
#include "shim/hotspot/jit/compilations.hpp"
#include "shim/hotspot/jit/queues.hpp"
#include "shim/hotspot/watched_locks.hpp"
#include "shim/os/lock.hpp"
#include "shim/track/counters.hpp"
#include "shim/track/losses.hpp"

namespace memstat::hotspot::jit {
namespace {

enum class Stage { off, awaiting_jvm, starting, watching };

constinit std::atomic<Stage> stage{Stage::off};
constinit std::string_view pattern;
constinit ChunkTraffic traffic;

// Set by the first compiler thread, which keeps the look-up off the path of the JVM's start.
constinit std::optional<TaskReader> reader;
constinit std::atomic<bool> has_seen_compiler_thread{false};

// Why compilations cannot be measured. Null while they can.
constinit std::atomic<const char*> obstacle{nullptr};

struct CompilerThread {
  bool is_known = false;
  std::optional<Compiler> compiler;
  Meter* meter = nullptr;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local CompilerThread this_compiler_thread;

// A compilation's ciEnv takes a chunk just after the thread points to it, and returns its chunks just after
// the thread stops doing so. So both ends are seen as they happen.
void on_chunks_taken(os::Address thread, Bytes bytes) {
  Meter* meter = this_compiler_thread.meter;
  if (meter == nullptr || !reader) return;
  const std::optional<Task> task = thread == 0 ? std::nullopt : reader->current_task(thread);
  if (task && task->compile_id == meter->compile_id()) return meter->add(bytes);
  if (meter->compile_id() != 0) meter->end();
  if (!task) return;
  const MethodName method = reader->name_of(task->method);
  meter->begin(*task, method, bytes, matches_method(pattern, method.view()));
  note_task_taken(compiler_of_tier(task->tier));
}

os::Address compiler_thread_or_zero() {
  const LibJvm* jvm = libjvm();
  return jvm != nullptr && can_find_compiler_thread(*jvm) ? current_compiler_thread(*jvm) : 0;
}

void observe_block(track::AccountId account, std::size_t bytes, int count) {
  if (const Bytes payload_bytes = traffic.payload_of_block(account, bytes)) {
    on_chunks_taken(compiler_thread_or_zero(), payload_bytes * count);
  }
}

[[gnu::cold]] void enter_compiler_thread(os::Address thread) {
  CompilerThread& self = this_compiler_thread;
  self.is_known = true;
  // Without a record, we would not hear of the thread's end.
  if (track::this_thread.record == nullptr) return;
  const os::Guard guard(os::Lock::compile_tasks);
  self.compiler = find_queue_among(own_fields(thread));
  if (self.compiler) count_compiler_threads(*self.compiler, 1);
  if (!has_seen_compiler_thread.exchange(true) && obstacle == nullptr && !(reader = TaskReader::find())) {
    obstacle = "this JVM does not describe its compile tasks";
  }
  if (!reader) return;
  if ((self.meter = Meter::acquire()) == nullptr) return track::note_loss(track::Loss::out_of_memory);
  track::observe_this_thread(observe_block);
}

os::Address find_pools_lock(const LibJvm& jvm) {
  // JDK 25 has a pointer to the mutex, and JDK 26 the mutex itself.
  if (const Extent lock = jvm[JvmSymbol::chunk_pools_lock])
    return lock.size >= kSmallestMutexBytes ? lock.start : jvm.pointer_in(JvmSymbol::chunk_pools_lock);
  // Before JDK 25 the pools are under ThreadCritical.
  const Extent mutex = jvm[JvmSymbol::thread_critical_mutex];
  return mutex.size >= kSmallestMutexBytes && mutex.size - kSmallestMutexBytes <= sizeof(void*) ? mutex.start
                                                                                                : 0;
}

const char* watch_chunk_pools(const LibJvm& jvm) {
  if (track::has_lost(track::Loss::allocator_bypassed)) return "malloc does not reach libmemstat.so";
  if (!can_find_compiler_thread(jvm)) return "this JVM's compiler threads cannot be told from others";
  const os::Address lock = find_pools_lock(jvm);
  if (lock == 0 || !traffic.open()) return "this JVM's chunk pools could not be read";
  watched_locks.chunk_pools.watch(lock);
  return nullptr;
}

const char* why_unmeasured() {
  if (const char* reason = obstacle) return reason;
  return stage == Stage::watching && !traffic.has_seen_pools() ? "this JVM's chunk pools have an unknown lock"
                                                               : nullptr;
}

}  // namespace

void enable(std::string_view method_pattern) {
  pattern = method_pattern;
  stage = Stage::awaiting_jvm;
}

void before_thread_creation(os::Address start_routine) {
  Stage awaiting = Stage::awaiting_jvm;
  const LibJvm* jvm = libjvm();
  // By the time that HotSpot starts a thread, it has made its locks and its pools.
  if (stage != awaiting || jvm == nullptr || !jvm->module->placement.contains(start_routine)) return;
  if (!stage.compare_exchange_strong(awaiting, Stage::starting)) return;
  obstacle = watch_chunk_pools(*jvm);
  if (can_find_queues(*jvm)) watched_locks.queues.watch(jvm->pointer_in(JvmSymbol::queue_lock));
  stage = Stage::watching;
}

void on_thread_exit() {
  const CompilerThread self = std::exchange(this_compiler_thread, {.is_known = true});
  if (self.compiler) count_compiler_threads(*self.compiler, -1);
  if (self.meter != nullptr) self.meter->release();
}

int unlock_watched(pthread_mutex_t* mutex, int (*unlock)(pthread_mutex_t*)) {
  Bytes taken_bytes = 0;
  if (watched_locks.queues.holds(mutex)) {
    count_queue_changes();
  } else {
    taken_bytes = traffic.taken_from_pools();
  }
  const int result = unlock(mutex);
  if (const os::Address thread = compiler_thread_or_zero()) {
    if (!this_compiler_thread.is_known) enter_compiler_thread(thread);
    if (taken_bytes != 0) on_chunks_taken(thread, taken_bytes);
  }
  return result;
}

std::optional<Bytes> arena_peak_bytes(Bytes present_bytes) {
  if (stage != Stage::watching || why_unmeasured() != nullptr) return std::nullopt;
  const ArenaSum running = sum_of_running();
  const Bytes standing_bytes = std::max<Bytes>(present_bytes - running.bytes, 0);
  return std::max(present_bytes, standing_bytes + running.peak_bytes);
}

void add_figures(Snapshot& snapshot) {
  const LibJvm* jvm = libjvm();
  if (stage == Stage::off || jvm == nullptr) return;
  const char* common_cause = !jvm->is_hotspot() ? "this JVM is not HotSpot"
                             : !jvm->module->symbols.has_locals()
                                 ? "libjvm.so is stripped and its debug file is not installed"
                                 : nullptr;
  const auto note = [&](const std::string& feature, const char* cause) {
    snapshot.notes.push_back({feature, (common_cause != nullptr ? common_cause : cause) +
                                           (", so " + feature + " are not measured")});
  };
  const char* cause = common_cause != nullptr ? common_cause : why_unmeasured();
  if (cause == nullptr) {
    add_compilations(snapshot);
  } else {
    note(feature::kCompilations, cause);
  }
  if (!can_find_queues(*jvm)) {
    note(feature::kCompilerQueues, "this JVM has no symbols for its compile queues");
  } else if (cause != nullptr && !are_queue_counts_exact()) {
    // The estimates rest on the compilations.
    note(feature::kCompilerQueues, cause);
  } else {
    add_queues(snapshot);
  }
}

}  // namespace memstat::hotspot::jit
