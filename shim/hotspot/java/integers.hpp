// HotSpot's streams of variable-length integers, which are Pack200's UNSIGNED5.
#pragma once

#include "shim/hotspot/checked_memory.hpp"

namespace memstat::hotspot::java {

class Integers {
 public:
  // See Layout::integer_bias.
  Integers(os::Address start, unsigned bias) : next_(start), bias_(bias) {}

  unsigned next_byte() { return checked<std::uint8_t>(next_++); }

  unsigned next() {
    constexpr unsigned kFirstContinuingByte = 192;
    unsigned sum = 0;
    for (int shift = 0; shift <= 24; shift += 6) {
      const unsigned byte = next_byte();
      sum += (byte - bias_) << shift;
      if (byte < kFirstContinuingByte) break;
    }
    return sum;
  }

  // The sign is in the lowest bit. The result wraps as an unsigned number does.
  unsigned next_signed() {
    const unsigned folded = next();
    return folded >> 1 ^ -(folded & 1);
  }

  void skip(int count) {
    while (count-- > 0) {
      next();
    }
  }

 private:
  os::Address next_;
  unsigned bias_;
};

}  // namespace memstat::hotspot::java
