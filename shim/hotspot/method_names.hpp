// The names behind one of HotSpot's Method objects, whose class must stay loaded meanwhile. Every read is
// checked, and a name that cannot be read is empty. Nothing here calls malloc.
#pragma once

#include <optional>
#include <string_view>

#include "shim/hotspot/checked_memory.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot {

class MethodNames {
 public:
  // Empty where vmStructs lacks a field.
  static std::optional<MethodNames> find();

  os::Address const_method(os::Address method) const { return checked(method + method_const_); }
  os::Address pool(os::Address method) const { return checked(const_method(method) + const_pool_); }
  os::Address holder(os::Address method) const { return checked(pool(method) + pool_holder_); }
  // The text of a constant pool's entry. Empty for index 0.
  std::string_view constant(os::Address pool, unsigned index) const;

  // These two have slashes.
  std::string_view name_of_class(os::Address type) const { return text_of(checked(type + class_name_)); }
  std::string_view class_name(os::Address method) const { return name_of_class(holder(method)); }
  std::string_view name(os::Address method) const;
  std::string_view signature(os::Address method) const;

  template <std::size_t Capacity>
  void add_dotted_class_name(os::Address method, os::FixedText<Capacity>& text) const {
    std::string_view rest = class_name(method);
    for (std::size_t slash = 0; (slash = rest.find('/')) != rest.npos; rest.remove_prefix(slash + 1)) {
      text.add(rest.substr(0, slash)).add('.');
    }
    text.add(rest);
  }

 private:
  std::string_view text_of(os::Address symbol) const;

  // Offsets, each named for its type and field.
  std::size_t method_const_, const_pool_, const_name_, const_signature_;
  std::size_t pool_holder_, pool_length_, pool_entries_;
  std::size_t class_name_, symbol_length_, symbol_body_;
};

}  // namespace memstat::hotspot
