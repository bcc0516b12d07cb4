#include "shim/hotspot/java/stacks.hpp"

#include <bit>

#include "shim/hotspot/java/agent.hpp"
#include "shim/os/lock.hpp"
#include "shim/os/system.hpp"
#include "shim/track/key_table.hpp"

namespace memstat::hotspot::java {
namespace {

constexpr std::size_t kMaxStacks = 1 << 14;
constexpr std::size_t kMaxNames = 1 << 15;
// Several traces give one stack where they differ only within a line, or by a class that was loaded anew.
constexpr std::size_t kMaxTraces = 1 << 16;
constexpr std::size_t kDepth = 32;
// Short stacks are fewer, so the second half of the room lasts much longer.
constexpr std::size_t kDepthWhenHalfFull = 8;

constinit track::KeyTable<std::atomic<StackId>, kMaxTraces> stacks_by_trace;
constinit track::KeyTable<StackId, 2 * kMaxStacks> stacks_by_names;
constinit track::KeyTable<const char*, kMaxNames> names;
constinit std::array<std::span<const char* const>, kMaxStacks> stacks{};
constinit std::atomic<StackId> stack_count{0};
constinit std::atomic<bool> dropped{false};

// The tables compare hashes only. Two among 65,536 keys agree once in 4 billion processes.
class Hash {
 public:
  void add(std::uint64_t word) {
    sum_ = std::rotl((sum_ ^ word) * 0x9e3779b97f4a7c15, 29);
    ++words_;
  }
  track::Key key() const { return {sum_ | 1, words_}; }

 private:
  std::uint64_t sum_ = 0;
  std::uint32_t words_ = 0;
};

const char* keep_name(std::string_view text) {
  Hash hash;
  hash.add(std::hash<std::string_view>()(text));
  const char** name = names.find_or_add(hash.key());
  if (name == nullptr) return nullptr;
  if (*name == nullptr) *name = os::copy_permanently(text);
  return *name;
}

StackId keep_stack(std::span<const char* const> frames) {
  Hash hash;
  for (const char* frame : frames) {
    hash.add(os::address_of(frame));
  }
  StackId* id = stacks_by_names.find_or_add(hash.key());
  if (id == nullptr) return 0;
  if (*id != 0 || stack_count + 1 == kMaxStacks) return *id;
  auto* copy = static_cast<const char**>(os::allocate_permanently(frames.size_bytes() + 1));
  if (copy == nullptr) return 0;
  std::ranges::copy(frames, copy);
  stacks[stack_count + 1] = {copy, frames.size()};
  return *id = ++stack_count;
}

StackId name_stack(std::span<const RawFrame> trace) {
  const MethodReader* reader = method_reader();
  std::array<const char*, kDepth> frames{};
  std::size_t depth = 0;
  for (const RawFrame& frame : trace) {
    const FrameText text = reader->describe(frame.method, frame.bytecode_index);
    if (!text.view().empty() && (frames[depth++] = keep_name(text.view())) == nullptr) return 0;
  }
  return keep_stack({frames.data(), depth});
}

[[gnu::noinline]] StackId learn_stack(std::span<const RawFrame> trace, track::Key key) {
  const os::Guard guard(os::Lock::java_stacks);
  const StackId id = name_stack(trace);
  if (id == 0) dropped = true;
  if (std::atomic<StackId>* known = stacks_by_trace.find_or_add(key)) *known = id;
  return id;
}

}  // namespace

StackId current_stack(void* thread) {
  std::array<RawFrame, kDepth> room;
  const std::size_t depth = stack_count < kMaxStacks / 2 ? kDepth : kDepthWhenHalfFull;
  const std::span<const RawFrame> trace = walk_stack(thread, {room.data(), depth});
  if (trace.empty()) return 0;
  Hash hash;
  for (const RawFrame& frame : trace) {
    hash.add(frame.method);
    hash.add(static_cast<std::uint32_t>(frame.bytecode_index));
  }
  const std::atomic<StackId>* known = stacks_by_trace.find(hash.key());
  return known != nullptr && *known != 0 ? known->load() : learn_stack(trace, hash.key());
}

std::span<const char* const> frames_of(StackId stack) {
  return stacks[stack];
}

bool has_dropped_stacks() {
  return dropped;
}

}  // namespace memstat::hotspot::java
