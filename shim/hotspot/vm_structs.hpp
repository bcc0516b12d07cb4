// HotSpot's description of its own types, which it exports for debuggers, so a stripped libjvm has it too.
// Nothing here calls malloc. Each look-up reads a whole table, so keep the answers. All are empty without
// HotSpot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "shim/os/cpu.hpp"

namespace memstat::hotspot::vm_structs {

std::optional<std::size_t> field_offset(std::string_view type, std::string_view field);
std::optional<os::Address> static_address(std::string_view type, std::string_view field);
std::optional<std::size_t> type_size(std::string_view type);

}  // namespace memstat::hotspot::vm_structs
