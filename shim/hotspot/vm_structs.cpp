#include "shim/hotspot/vm_structs.hpp"

#include "shim/hotspot/libjvm.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot::vm_structs {
namespace {

using os::Address;
using os::load;

// The tables' own layout is in exported variables. They are set by libjvm's static constructors.
std::uint64_t exported(JvmSymbol symbol) {
  const LibJvm* jvm = libjvm();
  return jvm != nullptr && (*jvm)[symbol] ? load<std::uint64_t>((*jvm)[symbol].start) : 0;
}

bool has_name(Address field, std::string_view name) {
  const char* text = load<const char*>(field);
  return text != nullptr && text[0] == name.front() && text == name;
}

// A table of records, which ends at one that has no name.
struct Table {
  Address start;
  std::size_t stride;
  std::size_t name_offset;

  // The first record of that name from `from` on, or 0.
  Address find(std::string_view name, Address from) const {
    if (start == 0 || stride == 0) return 0;
    for (Address entry = from; load<const char*>(entry + name_offset) != nullptr; entry += stride) {
      if (has_name(entry + name_offset, name)) return entry;
    }
    return 0;
  }
  Address find(std::string_view name) const { return find(name, start); }
};

Table exported_table(JvmSymbol start, JvmSymbol stride, JvmSymbol name_offset) {
  return {exported(start), exported(stride), exported(name_offset)};
}

std::optional<std::uint64_t> find_field(std::string_view type, std::string_view field, bool is_static) {
  const Table table =
      exported_table(JvmSymbol::vm_structs, JvmSymbol::vm_struct_stride, JvmSymbol::vm_struct_type_name);
  for (Address entry = table.find(type); entry != 0; entry = table.find(type, entry + table.stride)) {
    if (!has_name(entry + exported(JvmSymbol::vm_struct_field_name), field)) continue;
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
  const std::optional<Address> address = find_field(type, field, true);
  // An entry can be read before the static constructor has filled it in.
  return address == 0 ? std::nullopt : address;
}

std::optional<std::size_t> type_size(std::string_view type) {
  const Address entry =
      exported_table(JvmSymbol::vm_types, JvmSymbol::vm_type_stride, JvmSymbol::vm_type_name).find(type);
  if (entry == 0) return std::nullopt;
  return load<std::uint64_t>(entry + exported(JvmSymbol::vm_type_size));
}

std::optional<int> int_constant(std::string_view name) {
  const Address entry =
      exported_table(JvmSymbol::vm_constants, JvmSymbol::vm_constant_stride, JvmSymbol::vm_constant_name)
          .find(name);
  if (entry == 0) return std::nullopt;
  return load<std::int32_t>(entry + exported(JvmSymbol::vm_constant_value));
}

std::optional<os::Address> flag_address(std::string_view name) {
  // JDK 8 has the shorter name.
  const std::string_view type = type_size("JVMFlag") ? "JVMFlag" : "Flag";
  const auto flags = static_address(type, "flags");
  const auto stride = type_size(type);
  const auto name_offset = field_offset(type, "_name");
  const auto value_offset = field_offset(type, "_addr");
  if (!flags || !stride || !name_offset || !value_offset) return std::nullopt;
  const Address entry = Table{load<Address>(*flags), *stride, *name_offset}.find(name);
  if (entry == 0) return std::nullopt;
  return load<Address>(entry + *value_offset);
}

}  // namespace memstat::hotspot::vm_structs
