#include "shim/holders/roots.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <map>

#include "shim/elf/module.hpp"
#include "shim/hotspot/heap/walk.hpp"
#include "shim/os/files.hpp"
#include "shim/os/own_memory.hpp"
#include "shim/os/text.hpp"
#include "shim/proc/folders.hpp"
#include "shim/proc/proc.hpp"

namespace memstat::holders {
namespace {

// A function may use this much below the stack pointer.
constexpr std::size_t kRedZoneBytes = 128;
constexpr std::size_t kLargestGuardBytes = 1 << 20;
constexpr std::size_t kLargestStackBytes = 64 << 20;

constexpr char kTasks[] = "/proc/self/task";

struct Thread {
  std::string name;
  // Whether all that it still needs lies above its stack pointer. Else a pointer may be in a register only,
  // and an old copy further down is the best sign of it.
  bool has_saved_registers = false;
};

struct Label {
  std::vector<NativeRoot>& list;
  RootKind kind;
  std::string name;
};

Address take_hex(std::string_view& text, char separator = ' ') {
  std::string_view word = os::take_word(text, separator);
  if (word.starts_with("0x")) word.remove_prefix(2);
  Address value = 0;
  std::from_chars(word.data(), word.data() + word.size(), value, 16);
  return value;
}

std::string name_of_thread(const std::string& folder) {
  const std::string name = os::read_file(folder + "/comm").value_or("");
  return hotspot::heap::name_of_threads(std::string_view(name).substr(0, name.rfind('\n')));
}

// Empty for a thread that is blocked or has ended.
std::optional<Nanoseconds> cpu_time_if_runnable(std::int64_t thread) {
  const std::string state = os::read_file(kTasks + ("/" + std::to_string(thread)) + "/syscall").value_or("");
  // The kernel's id for the clock of one thread's time on a processor.
  const auto clock = static_cast<clockid_t>(~static_cast<std::uint32_t>(thread) << 3 | 6);
  return state.starts_with("running") ? std::optional(os::clock_ns(clock)) : std::nullopt;
}

class Finder {
 public:
  Finder(const BlockTable& table, Source& source, Address live_stack);
  // For each line of the maps file, in order.
  void add_mapping(std::string_view line);

  NativeRoots roots;

 private:
  void add_blocked_thread(const std::string& folder);
  void add_stack(os::Span stack);
  void add_between_blocks(os::Span span, const Label& label) const;
  void add(os::Span span, const Label& label) const;

  const BlockTable& table_;
  // In order of their starts.
  std::vector<AddressRange> dead_;
  // By stack pointer. A thread that is running does not tell its own.
  std::map<Address, Thread> threads_;
  Address guard_end_ = 0;
  // The zero-filled data of a library follows its file.
  std::optional<os::Placement> library_;
  std::string library_name_;
};

Finder::Finder(const BlockTable& table, Source& source, Address live_stack)
    : table_(table), dead_(source.dead_ranges()) {
  os::for_each_entry(kTasks, [&](std::string_view id, bool) {
    add_blocked_thread(kTasks + ("/" + std::string(id)));
    return true;
  });
  if (live_stack != 0) threads_[live_stack] = {name_of_thread(std::string(os::kOwnProc)), true};
  dead_.push_back(hotspot::heap::reserved_heap());
  if (const auto own = os::locate_module(reinterpret_cast<Address>(&take_hex)))
    dead_.push_back({own->start, own->end});
  os::for_each_own_mapping([&](Address start, std::size_t bytes) {
    dead_.push_back({start, start + bytes});
  });
  std::ranges::sort(dead_, {}, &AddressRange::start);
}

// The file has "running", or the call's number, its six arguments, the stack pointer and the program counter.
void Finder::add_blocked_thread(const std::string& folder) {
  const std::string text = os::read_file(folder + "/syscall").value_or("");
  std::string_view rest = text;
  const std::optional<std::int64_t> call = os::leading_number(os::take_word(rest));
  if (!call || *call < 0) return;
  for (int argument = 0; argument < 6; ++argument) {
    roots.arguments.push_back(take_hex(rest));
  }
  // A condition variable's or a semaphore's wait has saved them all, and Java threads wait in those.
  threads_[take_hex(rest) - kRedZoneBytes] = {name_of_thread(folder), *call == SYS_futex};
}

void Finder::add_between_blocks(os::Span span, const Label& label) const {
  for (const Block& block : table_.from(span.start)) {
    if (block.start >= span.end) break;
    if (block.start > span.start)
      label.list.push_back({span.start, block.start - span.start, label.kind, label.name});
    span.start = block.end();
  }
  if (span.start < span.end)
    label.list.push_back({span.start, span.end - span.start, label.kind, label.name});
}

void Finder::add(os::Span span, const Label& label) const {
  for (const AddressRange& dead : dead_) {
    if (dead.start >= span.end) break;
    if (dead.end <= span.start) continue;
    if (dead.start > span.start) add_between_blocks({span.start, dead.start}, label);
    span.start = dead.end;
  }
  if (span.start < span.end) add_between_blocks(span, label);
}

void Finder::add_stack(os::Span stack) {
  const Label unknown{roots.stacks, RootKind::native_memory, "a stack"};
  const auto thread = threads_.lower_bound(stack.start);
  if (thread == threads_.end() || thread->first >= stack.end) return add(stack, unknown);
  add({thread->first, stack.end}, {roots.stacks, RootKind::thread, thread->second.name});
  if (!thread->second.has_saved_registers) add({stack.start, thread->first}, unknown);
}

void Finder::add_mapping(std::string_view line) {
  Address start = take_hex(line, '-');
  const Address end = take_hex(line);
  const std::string_view access = os::take_word(line);
  const bool follows_guard = start == guard_end_;
  if (access.starts_with("---") && end - start <= kLargestGuardBytes) guard_end_ = end;
  if (!access.starts_with("rw")) return;

  const std::string_view name = line.substr(std::min(line.size(), line.find_first_of("/[")));
  const bool is_file = name.starts_with('/') && !name.starts_with("/dev/zero");
  if (is_file) {
    library_ = os::locate_module(start);
    // The loader's own record of the name goes if the library is unloaded.
    library_name_ = os::base_name(name.substr(0, name.rfind(" (deleted)")));
  }
  const Label anonymous{roots.others, RootKind::native_memory, kAnonymousMemory};
  if (library_ && library_->contains(start)) {
    const Address data_end = std::min(end, library_->end);
    add({start, data_end}, {roots.libraries, RootKind::library, library_name_});
    // The rest of the last page is not the library's: musl's allocator uses it.
    start = os::page_ceiling(data_end);
    add({data_end, start}, anonymous);
  }
  if (is_file || name == "[heap]" || start == end) return;
  if (name == "[stack]" || (follows_guard && end - start <= kLargestStackBytes))
    return add_stack({start, end});
  add({start, end}, anonymous);
}

}  // namespace

std::optional<NativeRoots> find_native_roots(const BlockTable& table, Source& source, Address live_stack) {
  Finder finder(table, source, live_stack);
  const auto add = [&](std::string_view line) { finder.add_mapping(line); };
  if (!os::for_each_line(std::string(os::kOwnProc) + "/maps", add)) return std::nullopt;
  return std::move(finder.roots);
}

void let_threads_run(const os::Deadline& deadline) {
  constexpr Nanoseconds kEnoughNs = kMillisecondNs / 5;
  std::map<std::int64_t, Nanoseconds> waiting;
  os::for_each_entry(kTasks, [&](std::string_view id, bool) {
    const std::int64_t thread = os::leading_number(id).value_or(0);
    if (const auto cpu_ns = cpu_time_if_runnable(thread)) waiting[thread] = *cpu_ns + kEnoughNs;
    return true;
  });
  std::atomic<std::uint32_t> never{0};
  for (const os::Deadline patience(kSecondNs);
       !waiting.empty() && !patience.has_passed() && !deadline.has_passed();) {
    os::futex_wait(never, 0, kMillisecondNs);
    std::erase_if(waiting, [](const auto& each) {
      return cpu_time_if_runnable(each.first).value_or(each.second) >= each.second;
    });
  }
}

}  // namespace memstat::holders
