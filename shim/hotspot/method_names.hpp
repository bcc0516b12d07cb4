// The names behind one of HotSpot's Method objects, whose class must stay loaded meanwhile. Nothing here
// calls malloc.
#pragma once

#include <optional>
#include <string_view>

#include "shim/arch/cpu.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot {

class MethodNames {
 public:
  // Empty where vmStructs lacks a field.
  static std::optional<MethodNames> find();

  // Where a Method points to its ConstMethod.
  os::Address const_method_field(os::Address method) const { return method + method_const_; }
  os::Address const_method(os::Address method) const;
  os::Address pool(os::Address method) const;
  os::Address holder(os::Address method) const;
  // The text of the pool's entry whose 16-bit index is at `index_field`. Empty for index 0.
  std::string_view constant(os::Address method, os::Address index_field) const;

  // With slashes.
  std::string_view class_name(os::Address method) const;
  std::string_view name(os::Address method) const;
  std::string_view signature(os::Address method) const;

  template <std::size_t Capacity>
  void add_dotted_class_name(os::Address method, os::FixedText<Capacity>& text) const {
    for (const char letter : class_name(method)) {
      text.add(letter == '/' ? '.' : letter);
    }
  }

 private:
  std::string_view text_of(os::Address symbol) const;

  // Offsets, each named for its type and field.
  std::size_t method_const_, const_pool_, const_name_, const_signature_;
  std::size_t pool_holder_, pool_length_, pool_entries_;
  std::size_t class_name_, symbol_length_, symbol_body_;
};

}  // namespace memstat::hotspot
