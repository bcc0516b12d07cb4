#include "shim/hotspot/jit/queues.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot::jit {
namespace {

using os::Address;
using os::load;

// CompileQueue is not in vmStructs. It starts with its name, and in JDK 8 its lock; then comes this.
struct TaskList {
  Address first;
  Address last;
  Address first_stale;
  std::int32_t size;

  bool is_consistent() const { return (first == 0) == (size == 0) && (first == last) == (size <= 1); }
};

constexpr std::int32_t kLargestPlausibleSize = 1 << 24;

struct Counts {
  std::atomic<Count> added{0};
  std::atomic<Count> removed{0};
  std::atomic<Count> peak{0};

  void raise_peak(Count size) { peak = std::max(peak.load(), size); }
};

struct Queue {
  // Written under the JVM's lock.
  Counts exact;
  std::atomic<bool> failed_check{false};
  // Under our own.
  Counts estimate;
  Count tasks_taken = 0;

  std::atomic<Count> threads{0};
  Count added_at_last_dump = 0;
  Count removed_at_last_dump = 0;
};

constinit std::array<Queue, kCompilers.size()> queues{};
constinit std::atomic<bool> is_exact{false};
constinit Nanoseconds last_dump_ns = 0;

// 0 until the JVM has made the queue, which it never frees.
Address address_of_queue(Compiler compiler) {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr || !can_find_queues(*jvm)) return 0;
  return jvm->pointer_in(compiler == kC1 ? JvmSymbol::c1_queue : JvmSymbol::c2_queue);
}

// Without the JVM's lock, only the size means anything.
std::optional<TaskList> read_tasks(Compiler compiler) {
  const Address queue = address_of_queue(compiler);
  if (queue == 0 || queues[compiler].failed_check) return std::nullopt;
  const LibJvm& jvm = *libjvm();
  const char* name = load<const char*>(queue);
  if (jvm.module->placement.contains(os::address_of(name)) &&
      std::string_view(name).starts_with(name_of(compiler))) {
    const Address after_name = queue + sizeof name;
    const bool has_lock = load<Address>(after_name) == jvm.pointer_in(JvmSymbol::queue_lock);
    const auto tasks = load<TaskList>(after_name + (has_lock ? sizeof(Address) : 0));
    if (tasks.size >= 0 && tasks.size <= kLargestPlausibleSize) return tasks;
  }
  queues[compiler].failed_check = true;
  return std::nullopt;
}

// Tasks that were dropped as stale are missed, unless the queue was seen to shrink by them.
void update_estimate(Compiler compiler, Count newly_taken) {
  const os::Guard guard(os::Lock::compiler_queues);
  const std::optional<TaskList> tasks = read_tasks(compiler);
  if (!tasks) return;
  Queue& queue = queues[compiler];
  Counts& counts = queue.estimate;
  queue.tasks_taken += newly_taken;
  counts.removed = std::max({counts.removed.load(), queue.tasks_taken, counts.added - tasks->size});
  counts.added = counts.removed + tasks->size;
  counts.raise_peak(tasks->size + newly_taken);
}

CompilerQueue take_sample(Compiler compiler, double seconds) {
  Queue& queue = queues[compiler];
  CompilerQueue sample{
      .compiler = std::string(name_of(compiler)), .compiler_threads = queue.threads, .estimated = !is_exact};
  {
    const os::Guard guard(os::Lock::compiler_queues);
    const Counts& counts = sample.estimated ? queue.estimate : queue.exact;
    // In this order, so that the size is never negative.
    sample.total_removed = counts.removed;
    sample.total_added = counts.added;
    sample.queue_size = sample.total_added - sample.total_removed;
    sample.peak_queue_size = std::max(counts.peak.load(), sample.queue_size);
  }
  sample.added = sample.total_added - std::exchange(queue.added_at_last_dump, sample.total_added);
  sample.removed = sample.total_removed - std::exchange(queue.removed_at_last_dump, sample.total_removed);
  sample.added_per_second = static_cast<double>(sample.added) / seconds;
  sample.removed_per_second = static_cast<double>(sample.removed) / seconds;
  return sample;
}

}  // namespace

bool can_find_queues(const LibJvm& jvm) {
  return std::ranges::all_of(std::array{JvmSymbol::c1_queue, JvmSymbol::c2_queue, JvmSymbol::queue_lock},
                             [&](JvmSymbol pointer) { return jvm[pointer].size == sizeof(Address); });
}

void count_queue_changes() {
  is_exact = true;
  for (const Compiler compiler : kCompilers) {
    const std::optional<TaskList> tasks = read_tasks(compiler);
    if (!tasks) continue;
    if (!tasks->is_consistent()) queues[compiler].failed_check = true;
    // One holder of the lock either adds or removes.
    Counts& counts = queues[compiler].exact;
    const Count growth = tasks->size - (counts.added - counts.removed);
    if (growth == 0) continue;
    (growth > 0 ? counts.added : counts.removed) += std::abs(growth);
    counts.raise_peak(tasks->size);
  }
}

bool are_queue_counts_exact() {
  return is_exact;
}

void note_task_taken(Compiler compiler) {
  if (!is_exact) update_estimate(compiler, 1);
}

std::optional<Compiler> find_queue_among(std::span<const Address> words) {
  for (const Compiler compiler : kCompilers) {
    const Address queue = address_of_queue(compiler);
    if (queue != 0 && std::ranges::find(words, queue) != words.end()) return compiler;
  }
  return std::nullopt;
}

void count_compiler_threads(Compiler compiler, int change) {
  queues[compiler].threads += change;
}

void add_queues(Snapshot& snapshot) {
  const Nanoseconds now_ns = os::uptime_ns();
  const double seconds = static_cast<double>(now_ns - std::exchange(last_dump_ns, now_ns)) / kSecondNs;
  for (const Compiler compiler : kCompilers) {
    if (address_of_queue(compiler) == 0) continue;
    if (!is_exact) update_estimate(compiler, 0);
    if (queues[compiler].failed_check) {
      snapshot.notes.push_back(
          {feature::kCompilerQueues,
           "this JVM's " + std::string(name_of(compiler)) +
               " queue serves another compiler or has an unknown layout, so it is left out"});
    } else {
      snapshot.compiler_queues.push_back(take_sample(compiler, seconds));
    }
  }
}

}  // namespace memstat::hotspot::jit
