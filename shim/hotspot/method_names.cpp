#include "shim/hotspot/method_names.hpp"

#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot {

using os::Address;
using os::load;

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

Address MethodNames::const_method(Address method) const {
  return load<Address>(const_method_field(method));
}

Address MethodNames::pool(Address method) const {
  return load<Address>(const_method(method) + const_pool_);
}

Address MethodNames::holder(Address method) const {
  return load<Address>(pool(method) + pool_holder_);
}

std::string_view MethodNames::text_of(Address symbol) const {
  if (symbol == 0) return "?";
  return {reinterpret_cast<const char*>(symbol + symbol_body_), load<std::uint16_t>(symbol + symbol_length_)};
}

std::string_view MethodNames::constant(Address method, Address index_field) const {
  const auto index = load<std::uint16_t>(index_field);
  if (index == 0) return {};
  if (index >= load<std::uint32_t>(pool(method) + pool_length_)) return "?";
  return text_of(load<Address>(pool(method) + pool_entries_ + index * sizeof(Address)));
}

std::string_view MethodNames::class_name(Address method) const {
  return text_of(load<Address>(holder(method) + class_name_));
}

std::string_view MethodNames::name(Address method) const {
  return constant(method, const_method(method) + const_name_);
}

std::string_view MethodNames::signature(Address method) const {
  return constant(method, const_method(method) + const_signature_);
}

}  // namespace memstat::hotspot
