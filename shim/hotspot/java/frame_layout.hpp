// All of a Java stack walk that depends on the processor, after HotSpot's frame_x86.hpp and
// frame_aarch64.hpp. A slot is a word, counted from a frame's frame pointer.
#pragma once

#include <bit>

#include "shim/arch/cpu.hpp"

namespace memstat::hotspot::java::frame_layout {

// In every frame. A compiled one may use the register for something else, but has these slots at its end.
inline constexpr int kLinkSlot = 0;
inline constexpr int kReturnSlot = 1;
inline constexpr int kSenderSlot = 2;

// In an interpreted frame.
inline constexpr int kSenderSpSlot = -1;
inline constexpr int kMethodSlot = -3;
inline constexpr int kBytecodeSlotOnJdk8 = -7;

#if defined(__x86_64__)

inline constexpr int kLocalsSlot = -7;
inline constexpr int kBytecodeSlot = -8;
// In the frame through which the JVM calls Java.
inline constexpr int kCallWrapperSlot = -6;

// Generational ZGC keeps an address above the highest of its four remapping bits, of which one is set.
constexpr os::Address uncolored(os::Address pointer) {
  return pointer >> std::bit_width(pointer & 0xf000);
}

#elif defined(__aarch64__)

inline constexpr int kLocalsSlot = -8;
inline constexpr int kBytecodeSlot = -9;
inline constexpr int kCallWrapperSlot = -8;

constexpr os::Address uncolored(os::Address pointer) {
  return pointer >> 16;
}

#endif

constexpr os::Address slot(os::Address base, std::intptr_t words) {
  return base + words * sizeof(os::Address);
}

}  // namespace memstat::hotspot::java::frame_layout
