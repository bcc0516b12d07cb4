#include "shim/hotspot/method_names.hpp"

#include "shim/hotspot/vm_structs.hpp"

namespace memstat::hotspot {

using os::Address;

std::optional<MethodNames> MethodNames::find() {
  using vm_structs::field_offset;
  vm_structs::Needs need;
  MethodNames names;
  names.method_const_ = need(field_offset("Method", "_constMethod"));
  names.const_pool_ = need(field_offset("ConstMethod", "_constants"));
  names.const_name_ = need(field_offset("ConstMethod", "_name_index"));
  names.const_signature_ = need(field_offset("ConstMethod", "_signature_index"));
  names.pool_holder_ = need(field_offset("ConstantPool", "_pool_holder"));
  names.pool_length_ = need(field_offset("ConstantPool", "_length"));
  names.pool_entries_ = need(vm_structs::type_size("ConstantPool"));
  names.class_name_ = need(field_offset("Klass", "_name"));
  names.symbol_length_ = need(field_offset("Symbol", "_length"));
  names.symbol_body_ = need(field_offset("Symbol", "_body"));
  return need.all_met ? std::optional(names) : std::nullopt;
}

std::string_view MethodNames::text_of(Address symbol) const {
  return checked_text(symbol + symbol_body_, checked<std::uint16_t>(symbol + symbol_length_));
}

std::string_view MethodNames::constant(Address pool, unsigned index) const {
  if (index == 0 || index >= checked<std::uint32_t>(pool + pool_length_)) return {};
  return text_of(checked(pool + pool_entries_ + index * sizeof(Address)));
}

std::string_view MethodNames::name(Address method) const {
  return constant(pool(method), checked<std::uint16_t>(const_method(method) + const_name_));
}

std::string_view MethodNames::signature(Address method) const {
  return constant(pool(method), checked<std::uint16_t>(const_method(method) + const_signature_));
}

}  // namespace memstat::hotspot
