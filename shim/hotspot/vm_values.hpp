// The values of HotSpot's flags and static fields, copied through the kernel. Not for hooks.
#pragma once

#include <optional>
#include <string_view>

#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/files.hpp"

namespace memstat::hotspot::vm_structs {

template <typename T>
std::optional<T> static_value(std::string_view type, std::string_view field) {
  const std::optional<os::Address> address = static_address(type, field);
  return address ? os::read_memory<T>(*address) : std::nullopt;
}

template <typename T>
std::optional<T> flag_value(std::string_view name) {
  const std::optional<os::Address> address = flag_address(name);
  return address ? os::read_memory<T>(*address) : std::nullopt;
}

}  // namespace memstat::hotspot::vm_structs
