#include "shim/hotspot/checked_memory.hpp"

#include <linux/futex.h>

#include <cerrno>

namespace memstat::hotspot {

constinit ReadablePages readable_pages;

// A wait on a futex reads the word first, and every sandbox allows it.
bool ReadablePages::ask_kernel(os::Address address) {
  constexpr std::uint32_t kUnlikelyWord = 0x9e3779b9;
  constexpr timespec kNoTime{};
  const os::Address page = address / os::kSmallestPageBytes;
  if (page == 0) return false;
  const long answer =
      os::system_call(SYS_futex, page * os::kSmallestPageBytes, FUTEX_WAIT_PRIVATE, kUnlikelyWord, &kNoTime);
  if (answer != -EAGAIN && answer != -ETIMEDOUT) return false;
  pages_[page % pages_.size()].store(page | period_, std::memory_order_relaxed);
  return true;
}

std::string_view checked_text(os::Address start, std::uint16_t bytes) {
  for (os::Address next = start; next - start < bytes; next = (next | (os::kSmallestPageBytes - 1)) + 1) {
    if (!readable_pages.has(next)) return {};
  }
  return {reinterpret_cast<const char*>(start), bytes};
}

}  // namespace memstat::hotspot
