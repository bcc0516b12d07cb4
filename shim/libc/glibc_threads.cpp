// The layout is struct pthread of nptl/descr.h. Its offsets differ between versions, so they are found by
// looking for the calling thread's own values in its own control block.
#include <pthread.h>

#include <algorithm>
#include <array>
#include <optional>

#include "shim/libc/thread_list.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"

namespace memstat::os {
namespace {

using ControlBlock = std::array<Address, 216>;

// Indexes of words. The list's two links come just before the id; the stack's size and guard follow its
// start.
struct Layout {
  std::size_t id = 0;
  std::size_t stack = 0;

  std::size_t link() const { return id - 2; }
};

std::optional<Layout> find_layout(const ControlBlock& own) {
  pthread_attr_t attributes;
  void* stack = nullptr;
  std::size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return std::nullopt;
  pthread_attr_getstack(&attributes, &stack, &bytes);
  pthread_attr_destroy(&attributes);
  const long id = system_call(SYS_gettid);
  Layout layout;
  for (std::size_t index = own.size() - 3; index >= 2; --index) {
    if (static_cast<pid_t>(own[index]) == id) layout.id = index;
    if (own[index] + own[index + 2] == address_of(stack) && own[index + 1] - own[index + 2] == bytes)
      layout.stack = index;
  }
  return layout.id != 0 && layout.stack != 0 ? std::optional(layout) : std::nullopt;
}

// Empty where a thread left the list while we stood on it.
std::vector<ThreadStack> follow_list(const Layout& layout) {
  constexpr std::size_t kMostThreads = 1 << 20;
  const std::size_t link_offset = layout.link() * sizeof(Address);
  const Address own_link = pthread_self() + link_offset;
  std::vector<ThreadStack> threads;
  Address link = own_link;
  for (std::size_t step = 0; step < kMostThreads && link != 0; ++step) {
    const Address address = link - link_offset;
    const ControlBlock block = read_memory<ControlBlock>(address).value_or(ControlBlock{});
    const Span stack{block[layout.stack] + block[layout.stack + 2],
                     block[layout.stack] + block[layout.stack + 1]};
    // The list's head is in no stack.
    const auto id = static_cast<pid_t>(block[layout.id]);
    if (id > 0 && address > stack.start && address < stack.end && stack.end % page_bytes() == 0)
      threads.push_back({id, stack});
    link = read_memory<Address>(link).value_or(0);
    if (link == own_link) return threads;
    // Another list has the stacks of threads that have ended.
    if (step > 4 * threads.size() + 65536) break;
  }
  return {};
}

}  // namespace

std::vector<ThreadStack> list_thread_stacks() {
  const std::optional<ControlBlock> own = read_memory<ControlBlock>(pthread_self());
  const std::optional<Layout> layout = own ? find_layout(*own) : std::nullopt;
  std::vector<ThreadStack> threads;
  for (int attempt = 0; layout && attempt < 5 && threads.empty(); ++attempt) {
    threads = follow_list(*layout);
  }
  return threads;
}

}  // namespace memstat::os
