#include "shim/hotspot/heap/metadata.hpp"

#include <algorithm>
#include <array>

#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/system.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot::heap {
namespace {

constexpr std::uint32_t kAccessStatic = 8;
constexpr std::uint32_t kMostFields = 1 << 16;

}  // namespace

Metadata::Metadata() {
  using vm_structs::field_offset;
  vm_structs::Needs need;
  klass_name_ = need(field_offset("Klass", "_name"));
  klass_super_ = need(field_offset("Klass", "_super"));
  klass_layout_ = need(field_offset("Klass", "_layout_helper"));
  klass_pool_ = need(field_offset("InstanceKlass", "_constants"));
  klass_field_count_ = field_offset("InstanceKlass", "_java_fields_count");
  klass_fields_ = need(field_offset("InstanceKlass", klass_field_count_ ? "_fields" : "_fieldinfo_stream"));
  array_data_ = need(field_offset(klass_field_count_ ? "Array<u2>" : "Array<u1>", "_data"));
  pool_length_ = need(field_offset("ConstantPool", "_length"));
  pool_entries_ = need(vm_structs::type_size("ConstantPool"));
  pool_holder_ = need(field_offset("ConstantPool", "_pool_holder"));
  pool_cache_ = need(field_offset("ConstantPool", "_cache"));
  pool_handle_ = field_offset("ConstantPool", "_resolved_references");
  if (!pool_handle_) cache_handle_ = need(field_offset("ConstantPoolCache", "_resolved_references"));
  symbol_length_ = need(field_offset("Symbol", "_length"));
  symbol_body_ = need(field_offset("Symbol", "_body"));
  method_const_ = need(field_offset("Method", "_constMethod"));
  const_pool_ = need(field_offset("ConstMethod", "_constants"));
  const_name_ = need(field_offset("ConstMethod", "_name_index"));
  const Address mirror_variable = need(vm_structs::static_address("java_lang_Class", "_klass_offset"));
  if (!need.all_met) throw UnknownLayout();
  mirror_klass_ = os::load<std::uint32_t>(mirror_variable);
}

Shape Metadata::shape_of(Address klass) {
  const auto helper = read<std::int32_t>(klass + klass_layout_);
  // An instance's size has a flag in its lowest bit.
  if (helper >= 0) return {Shape::Kind::instance, static_cast<std::uint32_t>(helper) & ~7U};
  // From the top: a tag, the header's size, the elements' BasicType, and their size.
  constexpr std::uint32_t kReferencesTag = 0x80;
  constexpr std::uint32_t kLongType = 11;
  const auto bits = static_cast<std::uint32_t>(helper);
  const std::uint32_t header_bytes = bits >> 16 & 0xff;
  if (bits >> 24 == kReferencesTag) return {Shape::Kind::references, header_bytes};
  return {(bits >> 8 & 0xff) == kLongType ? Shape::Kind::longs : Shape::Kind::other_array, header_bytes};
}

Address Metadata::super_of(Address klass) {
  return read<Address>(klass + klass_super_);
}

Address Metadata::klass_of_mirror(Address mirror) {
  return os::load<Address>(mirror + mirror_klass_);
}

Address Metadata::constant(Address pool, std::size_t index) {
  if (index == 0 || index >= read<std::uint32_t>(pool + pool_length_)) throw UnknownLayout();
  return read<Address>(pool + pool_entries_ + index * sizeof(Address));
}

DeclaredField Metadata::make_field(Address pool, std::uint32_t access, std::uint32_t name,
                                   std::uint32_t signature, std::uint32_t offset) {
  const auto type = read<char>(constant(pool, signature) + symbol_body_);
  if (!os::contains("BCDFIJLSZ[", {&type, 1})) throw UnknownLayout();
  return {constant(pool, name), offset, type == '[' ? 'L' : type, (access & kAccessStatic) != 0};
}

std::vector<DeclaredField> Metadata::fields_in_array(Address klass, Address pool) {
  struct Record {
    std::uint16_t access, name, signature, initial_value, low, high;
  };
  // The offset has a tag below it.
  constexpr int kTagBits = 2;
  const Address records = read<Address>(klass + klass_fields_) + array_data_;
  std::vector<DeclaredField> fields(read<std::uint16_t>(klass + klass_field_count_.value_or(0)));
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const auto record = read<Record>(records + index * sizeof(Record));
    fields[index] = make_field(pool, record.access, record.name, record.signature,
                               (std::uint32_t{record.high} << 16 | record.low) >> kTagBits);
  }
  return fields;
}

// HotSpot's UNSIGNED5: up to five bytes in base 64, of which none is 0, ended by one that is at most 191.
std::uint32_t Metadata::take_number(Address& position) {
  constexpr std::uint32_t kLargestLastByte = 191;
  std::uint32_t number = 0;
  for (int shift = 0; shift <= 24; shift += 6) {
    const std::uint32_t byte = read<std::uint8_t>(position++);
    number += (byte - 1) << shift;
    if (byte <= kLargestLastByte) break;
  }
  return number;
}

std::vector<DeclaredField> Metadata::fields_in_stream(Address klass, Address pool) {
  // Each of these flags adds a number: an initial value, a generic signature, a contention group.
  constexpr std::array<std::uint32_t, 3> kFlagsWithNumbers = {1, 4, 16};
  Address position = read<Address>(klass + klass_fields_) + array_data_;
  const std::uint32_t count = take_number(position);
  if (count > kMostFields) throw UnknownLayout();
  // The number of HotSpot's own fields, which come last.
  take_number(position);
  std::vector<DeclaredField> fields(count);
  for (DeclaredField& field : fields) {
    std::array<std::uint32_t, 5> numbers{};
    std::ranges::generate(numbers, [&] { return take_number(position); });
    const auto [name, signature, offset, access, flags] = numbers;
    field = make_field(pool, access, name, signature, offset);
    for (const std::uint32_t flag : kFlagsWithNumbers) {
      if ((flags & flag) != 0) take_number(position);
    }
  }
  return fields;
}

std::vector<DeclaredField> Metadata::fields_of(Address klass) {
  const auto pool = read<Address>(klass + klass_pool_);
  return klass_field_count_ ? fields_in_array(klass, pool) : fields_in_stream(klass, pool);
}

Address Metadata::constants_handle_of(Address klass) {
  if (klass == 0 || shape_of(klass).kind != Shape::Kind::instance) return 0;
  const auto pool = read<Address>(klass + klass_pool_);
  const auto cache = read<Address>(pool + pool_cache_);
  const Address handle =
      cache == 0 ? 0 : read<Address>(pool_handle_ ? pool + *pool_handle_ : cache + cache_handle_);
  return handle != 0 && read<Address>(handle) != 0 ? handle : 0;
}

std::optional<Member> Metadata::method_of(Address method_id) {
  if (method_id == 0) return std::nullopt;
  try {
    const auto const_method = read<Address>(read<Address>(method_id) + method_const_);
    const auto pool = read<Address>(const_method + const_pool_);
    return Member{read<Address>(pool + pool_holder_),
                  constant(pool, read<std::uint16_t>(const_method + const_name_))};
  } catch (const UnknownLayout&) {
    return std::nullopt;
  }
}

std::string Metadata::text_of(Address symbol) {
  std::string text(read<std::uint16_t>(symbol + symbol_length_), '\0');
  if (!pages_.copy(symbol + symbol_body_, text.data(), text.size())) throw UnknownLayout();
  return text;
}

std::string Metadata::name_of(Address klass) {
  std::string name = text_of(read<Address>(klass + klass_name_));
  std::ranges::replace(name, '/', '.');
  // A hidden class's name ends in its address, which would differ between runs.
  return name == "[J" ? "long[]" : name.substr(0, name.find("+0x"));
}

}  // namespace memstat::hotspot::heap
