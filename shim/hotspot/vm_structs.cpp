#include "shim/hotspot/vm_structs.hpp"

#include "shim/hotspot/libjvm.hpp"

namespace memstat::hotspot::vm_structs {
namespace {

template <typename T>
T load(os::Address address) {
  return *reinterpret_cast<const T*>(address);
}

// The table's own layout is in exported variables. They are set by libjvm's static constructors.
std::uint64_t exported(JvmSymbol symbol) {
  const LibJvm* jvm = libjvm();
  return jvm != nullptr && (*jvm)[symbol] ? load<std::uint64_t>((*jvm)[symbol].start) : 0;
}

std::optional<std::uint64_t> find_field(std::string_view type, std::string_view field, bool is_static) {
  const std::uint64_t stride = exported(JvmSymbol::vm_struct_stride);
  for (os::Address entry = exported(JvmSymbol::vm_structs); entry != 0 && stride != 0; entry += stride) {
    const char* type_name = load<const char*>(entry + exported(JvmSymbol::vm_struct_type_name));
    if (type_name == nullptr) break;
    if (type_name != type || load<const char*>(entry + exported(JvmSymbol::vm_struct_field_name)) != field)
      continue;
    if ((load<std::int32_t>(entry + exported(JvmSymbol::vm_struct_is_static)) != 0) != is_static) break;
    return load<std::uint64_t>(
        entry + exported(is_static ? JvmSymbol::vm_struct_address : JvmSymbol::vm_struct_offset));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> field_offset(std::string_view type, std::string_view field) {
  return find_field(type, field, false);
}

std::optional<os::Address> static_address(std::string_view type, std::string_view field) {
  return find_field(type, field, true);
}

std::optional<std::size_t> type_size(std::string_view type) {
  const std::uint64_t stride = exported(JvmSymbol::vm_type_stride);
  for (os::Address entry = exported(JvmSymbol::vm_types); entry != 0 && stride != 0; entry += stride) {
    const char* name = load<const char*>(entry + exported(JvmSymbol::vm_type_name));
    if (name == nullptr) break;
    if (name == type) return load<std::uint64_t>(entry + exported(JvmSymbol::vm_type_size));
  }
  return std::nullopt;
}

}  // namespace memstat::hotspot::vm_structs
