// System calls and clocks that a hook may use.
#pragma once

#include <sys/syscall.h>

#include <atomic>
#include <cstdint>
#include <ctime>
#include <type_traits>

#include "report/usage.hpp"
#include "shim/arch/cpu.hpp"

namespace memstat::os {

// See raw_syscall.
template <typename... Arguments>
long system_call(long number, Arguments... arguments) {
  const auto as_long = [](auto value) {
    if constexpr (std::is_integral_v<decltype(value)> || std::is_enum_v<decltype(value)>) {
      return static_cast<long>(value);
    } else {
      return reinterpret_cast<long>(value);
    }
  };
  (void)as_long;
  return raw_syscall(number, as_long(arguments)...);
}

inline std::int64_t clock_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * kSecondNs + now.tv_nsec;
}

// The monotonic time at which the shim started. Times in a dump count from it.
inline constinit std::atomic<std::int64_t> start_ns{0};

inline std::int64_t uptime_ns() {
  return clock_ns() - start_ns;
}

// Sleeps while `word` holds `expected`, for ever if the time-out is negative. It may wake early.
inline void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected,
                       std::int64_t timeout_ns = -1) {
  constexpr int kWaitPrivate = 128;
  const timespec timeout{timeout_ns / kSecondNs, timeout_ns % kSecondNs};
  system_call(SYS_futex, &word, kWaitPrivate, expected, timeout_ns < 0 ? nullptr : &timeout);
}

inline void futex_wake(std::atomic<std::uint32_t>& word) {
  constexpr int kWakePrivate = 129;
  system_call(SYS_futex, &word, kWakePrivate, 1);
}

inline Address page_floor(Address address) {
  return address & ~(page_bytes() - 1);
}

inline Address page_ceiling(Address address) {
  return page_floor(address + page_bytes() - 1);
}

inline Address address_of(const volatile void* pointer) {
  return reinterpret_cast<Address>(pointer);
}

// Only for memory that is known to be there.
template <typename T>
T load(Address address) {
  return *reinterpret_cast<const T*>(address);
}

}  // namespace memstat::os
