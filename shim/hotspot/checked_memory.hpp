// Reads through pointers that come from HotSpot's private structures. Where a layout is not what we think,
// such a pointer is garbage, so the kernel is asked first whether its page can be read. The answer is kept
// for a few seconds, which suits what the JVM keeps in place for a running method, and not its heap. Any
// thread may call these, from a hook too.
#pragma once

#include <array>
#include <atomic>
#include <string_view>

#include "shim/os/system.hpp"

namespace memstat::hotspot {

class ReadablePages {
 public:
  [[gnu::always_inline]] bool has(os::Address address) {
    const os::Address page = address / os::kSmallestPageBytes;
    const os::Address entry = page | period_.load(std::memory_order_relaxed);
    return pages_[page % pages_.size()].load(std::memory_order_relaxed) == entry || ask_kernel(address);
  }

  bool ask_kernel(os::Address address);

  // Forgets the answers that are too old by now.
  void set_time(std::int64_t now_ns) {
    const os::Address period = static_cast<os::Address>(now_ns) >> 32 << 52 | kTopBit;
    if (period_.load(std::memory_order_relaxed) != period) period_.store(period, std::memory_order_relaxed);
  }

 private:
  // It tells an entry from an empty one.
  static constexpr os::Address kTopBit = os::Address{1} << 63;

  std::atomic<os::Address> period_{kTopBit};
  static constinit inline std::array<std::atomic<os::Address>, 2048> pages_{};
};

[[gnu::visibility("hidden")]] extern ReadablePages readable_pages;

// Zero where it cannot be read, so a chain of reads from a bad pointer ends in zero.
template <typename T = os::Address>
[[gnu::always_inline]] inline T checked(os::Address address) {
  // An aligned value lies in one page.
  return address % sizeof(T) == 0 && readable_pages.has(address) ? os::load<T>(address) : T{};
}

// The same for a pointer that may well be garbage, which no earlier answer can vouch for.
inline os::Address freshly_checked(os::Address address) {
  return readable_pages.ask_kernel(address) ? checked(address) : 0;
}

// Empty where some of it cannot be read.
std::string_view checked_text(os::Address start, std::uint16_t bytes);

}  // namespace memstat::hotspot
