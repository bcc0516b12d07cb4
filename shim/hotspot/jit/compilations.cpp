#include "shim/hotspot/jit/compilations.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "shim/hotspot/jit/compiler.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/system.hpp"
#include "shim/track/gauge.hpp"
#include "shim/track/losses.hpp"

namespace memstat::hotspot::jit {
namespace {

Compilation to_compilation(const CompilationRecord& record) {
  const std::string compiler(name_of(compiler_of_tier(record.task.tier)));
  return {.compile_id = record.task.compile_id,
          .compiler = compiler,
          .method = std::string(record.method.view()),
          .tier = record.task.tier,
          .osr = record.task.osr,
          .thread = compiler + " CompilerThread",
          .thread_id = record.thread_id,
          .start_ns = record.start_ns,
          .duration_ns = record.duration_ns,
          .peak_arena_bytes = record.peak_bytes};
}

// Its pages are mapped at the first use, and touched only as it fills.
class RecordList {
 public:
  constexpr explicit RecordList(std::size_t capacity) : capacity_(capacity) {}

  // False where there is no room.
  bool add(const CompilationRecord& record) {
    if (records_ == nullptr) {
      records_ = static_cast<CompilationRecord*>(os::map_pages(capacity_ * sizeof record));
      if (records_ == nullptr) track::note_loss(track::Loss::out_of_memory);
    }
    if (records_ == nullptr || size_ == capacity_) return false;
    new (&records_[size_++]) CompilationRecord(record);
    return true;
  }
  void clear() { size_ = 0; }
  std::span<CompilationRecord> all() const { return {records_, size_}; }

  std::vector<Compilation> to_compilations() const {
    std::vector<Compilation> compilations(size_);
    std::ranges::transform(all(), compilations.begin(), to_compilation);
    return compilations;
  }

 private:
  CompilationRecord* records_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_;
};

struct Totals {
  Count compilations = 0;
  Nanoseconds duration_ns = 0;
  Bytes sum_of_peaks_bytes = 0;
  Bytes largest_peak_bytes = 0;
};

constinit track::Gauge running_sum;

// The lock guards all below, and a meter's members that are not atomic.
constinit Meter* meters = nullptr;
constinit RecordList largest(100);
constinit std::array<Totals, kCompilers.size()> totals{};
constinit bool is_printing = false;
constinit RecordList unprinted(4096);
constinit Count dropped_unprinted = 0;

void file_finished(const CompilationRecord& record) {
  Totals& sums = totals[compiler_of_tier(record.task.tier)];
  ++sums.compilations;
  sums.duration_ns += record.duration_ns;
  sums.sum_of_peaks_bytes += record.peak_bytes;
  sums.largest_peak_bytes = std::max(sums.largest_peak_bytes, record.peak_bytes);
  if (is_printing && !unprinted.add(record)) ++dropped_unprinted;
  if (largest.add(record) || largest.all().empty()) return;
  CompilationRecord& smallest = *std::ranges::min_element(largest.all(), {}, &CompilationRecord::peak_bytes);
  if (smallest.peak_bytes < record.peak_bytes) smallest = record;
}

void sort_largest_first(std::vector<Compilation>& compilations) {
  std::ranges::sort(compilations, {},
                    [](const Compilation& one) { return std::pair(-one.peak_arena_bytes, one.compile_id); });
}

}  // namespace

Meter* Meter::acquire() {
  const os::Guard guard(os::Lock::compilations);
  Meter* meter = meters;
  while (meter != nullptr && meter->in_use_) {
    meter = meter->next_;
  }
  if (meter == nullptr) {
    if ((meter = os::make_permanent<Meter>()) == nullptr) return nullptr;
    meter->next_ = std::exchange(meters, meter);
  }
  meter->in_use_ = true;
  meter->record_.thread_id = static_cast<pid_t>(os::system_call(SYS_gettid));
  return meter;
}

void Meter::release() {
  const os::Guard guard(os::Lock::compilations);
  in_use_ = false;
}

void Meter::begin(const Task& task, const MethodName& method, Bytes setup_bytes, bool listed) {
  const os::Guard guard(os::Lock::compilations);
  record_.task = task;
  record_.method = method;
  record_.start_ns = os::uptime_ns();
  bytes_ = peak_bytes_ = 0;
  setup_bytes_ = setup_bytes;
  running_sum.add({setup_bytes});
  is_listed_ = listed;
  is_running_ = true;
}

void Meter::add(Bytes bytes) {
  const Bytes now_bytes = bytes_.load(std::memory_order_relaxed) + bytes;
  if (now_bytes > peak_bytes_) peak_bytes_ = now_bytes;
  bytes_.store(now_bytes, std::memory_order_release);
  running_sum.add({bytes});
}

void Meter::end() {
  const os::Guard guard(os::Lock::compilations);
  is_running_ = false;
  running_sum.add({-setup_bytes_ - bytes_});
  record_.duration_ns = os::uptime_ns() - record_.start_ns;
  record_.peak_bytes = peak_bytes_;
  if (is_listed_) file_finished(record_);
}

std::vector<Compilation> Meter::list_running() {
  std::vector<Compilation> running;
  for (const Meter* meter = meters; meter != nullptr; meter = meter->next_) {
    if (!meter->is_running_ || !meter->is_listed_) continue;
    Compilation& one = running.emplace_back(to_compilation(meter->record_));
    one.duration_ns = os::uptime_ns() - one.start_ns;
    // In this order, so that the peak is never the smaller.
    one.arena_bytes = std::max<Bytes>(meter->bytes_, 0);
    one.peak_arena_bytes = meter->peak_bytes_;
  }
  return running;
}

ArenaSum sum_of_running() {
  return {running_sum.current().bytes, running_sum.peak().bytes};
}

void keep_for_printing() {
  is_printing = true;
}

Unprinted take_unprinted() {
  const os::Guard guard(os::Lock::compilations);
  Unprinted taken{unprinted.to_compilations(), std::exchange(dropped_unprinted, 0)};
  unprinted.clear();
  return taken;
}

void add_compilations(Snapshot& snapshot) {
  {
    // All under one hold of the lock, so that a compilation is either running or finished.
    const os::Guard guard(os::Lock::compilations);
    snapshot.running_compilations = Meter::list_running();
    snapshot.compilations = largest.to_compilations();
    for (const Compiler compiler : kCompilers) {
      const Totals& sums = totals[compiler];
      if (sums.compilations == 0) continue;
      snapshot.compiler_totals.push_back({std::string(name_of(compiler)), sums.compilations, sums.duration_ns,
                                          sums.sum_of_peaks_bytes, sums.largest_peak_bytes});
    }
  }
  sort_largest_first(snapshot.running_compilations);
  sort_largest_first(snapshot.compilations);
}

}  // namespace memstat::hotspot::jit
