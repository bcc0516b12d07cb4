// HotSpot's description of its own types, which it exports for debuggers, so a stripped libjvm has it too.
// Nothing here calls malloc. Each look-up reads a whole table, so keep the answers. All are empty without
// HotSpot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "shim/arch/cpu.hpp"

namespace memstat::hotspot::vm_structs {

std::optional<std::size_t> field_offset(std::string_view type, std::string_view field);
std::optional<os::Address> static_address(std::string_view type, std::string_view field);
std::optional<std::size_t> type_size(std::string_view type);
std::optional<int> int_constant(std::string_view name);
// Where the value of a -XX flag is.
std::optional<os::Address> flag_address(std::string_view name);

// Unwraps several answers, and remembers whether one was missing.
struct Needs {
  bool all_met = true;

  template <typename T>
  T operator()(std::optional<T> answer) {
    all_met = all_met && answer;
    return answer.value_or(T{});
  }
};

}  // namespace memstat::hotspot::vm_structs
