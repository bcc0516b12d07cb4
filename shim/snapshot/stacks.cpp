#include "shim/snapshot/stacks.hpp"

#include "shim/hotspot/jvm_figures.hpp"
#include "shim/hotspot/libjvm.hpp"

namespace memstat::dump {

bool is_counted(const track::ThreadRecord& thread) {
  return !thread.is_first || hotspot::libjvm() == nullptr || thread.guard_bytes != 0;
}

void add_stacks(Snapshot& snapshot) {
  // Stacks fill without a call that we could see, so their peak is the most that any reading found.
  static constinit Bytes peak_bytes = 0;
  Category& category = hotspot::find_or_add_category(snapshot, category::kThread);
  Count count = 0;
  track::for_each_thread([&](const track::ThreadRecord& thread) {
    if (!is_counted(thread)) return;
    const track::StackUsage stack = track::measure_stack(thread);
    ++count;
    category.stack.reserved_bytes += static_cast<Bytes>(stack.reserved_bytes);
    category.stack.committed_bytes +=
        static_cast<Bytes>(std::min(stack.reserved_bytes, stack.resident_bytes + thread.guard_bytes));
  });
  category.threads = count;
  category.stack.peak_bytes = peak_bytes = std::max(peak_bytes, category.stack.committed_bytes);
}

}  // namespace memstat::dump
