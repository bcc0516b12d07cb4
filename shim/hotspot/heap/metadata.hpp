// HotSpot's records of classes and their fields. They are read through the kernel and checked, so a layout
// that has changed gives an exception, not a fault.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "shim/proc/memory_reader.hpp"

namespace memstat::hotspot::heap {

using os::Address;

struct UnknownLayout : std::runtime_error {
  UnknownLayout() : std::runtime_error("this JVM's objects are not laid out as memstat expects") {}
};

// A field or a method. Both parts are HotSpot's pointers.
struct Member {
  Address klass = 0;
  Address name = 0;
};

struct DeclaredField {
  Address name;
  std::uint32_t offset;
  // As in a signature, with 'L' for arrays too.
  char type;
  bool is_static;
};

// What HotSpot's "layout helper" says.
struct Shape {
  enum class Kind : std::uint8_t { instance, references, longs, other_array };
  Kind kind = Kind::instance;
  // An instance's size, or where an array's elements start.
  std::uint32_t bytes = 0;
};

class Metadata {
 public:
  Metadata();

  Shape shape_of(Address klass);
  Address super_of(Address klass);
  // 0 for a primitive type.
  Address klass_of_mirror(Address mirror);
  // Without those that it inherits, or that HotSpot adds.
  std::vector<DeclaredField> fields_of(Address klass);
  // The handle of the array that has its constants and call sites, or 0.
  Address constants_handle_of(Address klass);
  // Empty for an id that leads nowhere.
  std::optional<Member> method_of(Address method_id);

  std::string text_of(Address symbol);
  // As "java.util.HashMap$Node".
  std::string name_of(Address klass);

 private:
  template <typename T>
  T read(Address address) {
    const std::optional<T> value = pages_.read<T>(address);
    if (!value) throw UnknownLayout();
    return *value;
  }

  Address constant(Address pool, std::size_t index);
  DeclaredField make_field(Address pool, std::uint32_t access, std::uint32_t name, std::uint32_t signature,
                           std::uint32_t offset);
  std::vector<DeclaredField> fields_in_array(Address klass, Address pool);
  std::vector<DeclaredField> fields_in_stream(Address klass, Address pool);
  std::uint32_t take_number(Address& position);

  os::PageCache pages_;
  // Offsets, each named for its type and field.
  std::size_t klass_name_, klass_super_, klass_layout_, klass_pool_, klass_fields_, mirror_klass_;
  std::size_t pool_length_, pool_entries_, pool_holder_, symbol_length_, symbol_body_, array_data_;
  std::size_t method_const_, const_pool_, const_name_;
  std::size_t pool_cache_;
  // JDK 8 has the handle in the pool, and later ones in the pool's cache.
  std::optional<std::size_t> pool_handle_;
  std::size_t cache_handle_ = 0;
  // Empty from JDK 21, where the fields are a stream of numbers.
  std::optional<std::size_t> klass_field_count_;
};

}  // namespace memstat::hotspot::heap
