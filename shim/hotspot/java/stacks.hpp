// The calling thread's Java stack: cheaply as a hash, and as text where that hash is new.
#pragma once

#include "shim/hotspot/java/intern_table.hpp"
#include "shim/hotspot/java/layout.hpp"

namespace memstat::hotspot::java {

// Two among a million stacks agree once in 500 processes, and then one goes under the other's name.
class Hash {
 public:
  Hash& add(std::uint64_t word) {
    sum_ = (sum_ ^ word) * 0x9e3779b97f4a7c15;
    sum_ ^= sum_ >> 32;
    return *this;
  }
  Hash& add(std::string_view text) { return add(std::hash<std::string_view>()(text)); }
  std::uint64_t value() const { return sum_; }

 private:
  std::uint64_t sum_ = 1;
};

struct Trace {
  Hash hash;
  bool is_in_native_method = false;
  // As Walker's.
  int effort = 0;
};

Trace trace_stack(const Layout& layout);

// The innermost `whole_frames` are all kept. Beyond them it keeps the first frame of each further class, and
// then of each package, so that the user's own line is there under any depth of libraries. "..." stands for
// the rest. The result's items are Interned frames; it is null where memory has run out.
Interned* name_stack(const Layout& layout, InternTable& texts, std::size_t whole_frames);

inline constexpr std::size_t kWholeFrames = 48;

}  // namespace memstat::hotspot::java
