#include "shim/snapshot/stacks.hpp"

#include <algorithm>

#include "report/units.hpp"
#include "shim/hotspot/jvm_figures.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/os/system.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::dump {
namespace {

constexpr Bytes kLargestPlausibleBytes = 16 * kGB;

// How far the first thread's stack has grown.
Bytes first_stack_bytes(Bytes limit_bytes) {
  const auto kilobytes = os::find_number(os::read_file(os::own_proc_file("status")).value_or(""), "VmStk:");
  return kilobytes > 0 ? std::min(*kilobytes * kKB, limit_bytes) : limit_bytes;
}

}  // namespace

std::vector<Stack> measure_stacks(os::ResidentPages& pages) {
  track::forget_adopted_threads(false);
  std::vector<Stack> stacks;
  track::for_each_thread([&](const track::ThreadRecord& thread) {
    if (thread.is_first && hotspot::libjvm() != nullptr && thread.guard_bytes == 0) return;
    const os::Address start = thread.stack_start;
    const os::Address end = thread.stack_end;
    auto bytes = static_cast<Bytes>(end - start);
    // The record may be changing hands.
    if (bytes < 0 || bytes > kLargestPlausibleBytes || start != thread.stack_start) bytes = 0;
    if (thread.is_first) bytes = first_stack_bytes(bytes);
    stacks.push_back({end - bytes, bytes, 0, static_cast<Bytes>(thread.guard_bytes), thread.pool});
  });
  std::ranges::sort(stacks, {}, &Stack::start);
  for (Stack& stack : stacks) {
    stack.resident_bytes = pages.bytes_in(stack.start, stack.start + stack.reserved_bytes);
  }
  return stacks;
}

void add_stacks(Snapshot& snapshot, const std::vector<Stack>& stacks) {
  // Stacks fill without a call that we could see, so their peak is the most that any reading found.
  static constinit Bytes peak_bytes = 0;
  Category& category = hotspot::find_or_add_category(snapshot, category::kThread);
  Count count = 0;
  for (const Stack& stack : stacks) {
    if (stack.pool != track::kUnjoinedPool) ++count;
    category.stack.reserved_bytes += stack.reserved_bytes;
    category.stack.committed_bytes +=
        std::min(stack.reserved_bytes, stack.resident_bytes + stack.guard_bytes);
  }
  category.threads = count;
  category.stack.peak_bytes = peak_bytes = std::max(peak_bytes, category.stack.committed_bytes);
}

}  // namespace memstat::dump
