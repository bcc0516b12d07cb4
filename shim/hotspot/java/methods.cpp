#include "shim/hotspot/java/methods.hpp"

#include <charconv>

#include "shim/hotspot/java/integers.hpp"

namespace memstat::hotspot::java {
namespace {

using os::Address;

constexpr std::uint8_t kHasLineTable = 1;
constexpr int kMostLineEntries = 1 << 16;

Extent bytecodes_of(const Layout& layout, Address method) {
  const Address header = layout.names.const_method(method);
  return {header + layout.const_code, checked<std::uint16_t>(header + layout.const_code_bytes)};
}

std::string_view source_file_of(const Layout& layout, Address method) {
  // A method that was redefined while it ran keeps the old pool, and its class has the new one.
  const Address type = layout.names.holder(method);
  const bool in_pool = layout.source_file_is_in_pool;
  const Address pool = in_pool ? layout.names.pool(method) : checked(type + layout.class_pool);
  return layout.names.constant(pool, checked<std::uint16_t>((in_pool ? pool : type) + layout.source_file));
}

}  // namespace

bool is_native(const Layout& layout, Address method) {
  return bytecodes_of(layout, method).size == 0;
}

Address native_function_of(const Layout& layout, Address method) {
  return is_native(layout, method) ? checked(method + layout.method_native_function) : 0;
}

Place interpreted_place(const Layout& layout, Address method, Address bytecode) {
  const Extent code = bytecodes_of(layout, method);
  if (code.contains(bytecode)) return {method, static_cast<int>(bytecode - code.start)};
  // During a collection, JDK 8 keeps the index in place of the pointer.
  return {method, bytecode < code.size ? static_cast<int>(bytecode) : Place::kUnknownIndex};
}

// The table has pairs of steps in bytecode index and line, in no order.
unsigned line_of(const Layout& layout, Place place) {
  const auto flags = checked<std::uint8_t>(layout.names.const_method(place.method) + layout.const_flags);
  if ((flags & kHasLineTable) == 0 || place.bytecode_index < -1) return 0;
  const auto wanted = static_cast<unsigned>(std::max(place.bytecode_index, 0));
  const Extent code = bytecodes_of(layout, place.method);
  Integers table(code.start + code.size, layout.integer_bias);
  unsigned index = 0;
  unsigned line = 0;
  unsigned best_index = 0;
  unsigned best_line = 0;
  for (int entry = 0; entry < kMostLineEntries; ++entry) {
    const unsigned packed = table.next_byte();
    if (packed == 0) break;
    const bool is_escape = packed == 0xff;
    index += is_escape ? table.next_signed() : packed >> 3;
    line += is_escape ? table.next_signed() : packed & 7;
    if (index == wanted) return line;
    if (index > wanted || index < best_index) continue;
    best_index = index;
    best_line = line;
  }
  return best_line;
}

bool is_hidden(std::string_view class_name) {
  return os::contains(class_name, "$$Lambda") || os::contains(class_name, "+0x") ||
         (class_name.starts_with("java/lang/invoke/") &&
          (os::contains(class_name, "LambdaForm$") || class_name.ends_with("$Holder")));
}

FrameText describe(const Layout& layout, Place place) {
  FrameText text;
  layout.names.add_dotted_class_name(place.method, text);
  text.add('.').add(layout.names.name(place.method));
  if (is_native(layout, place.method)) return text.add("(Native Method)");

  const std::string_view file = source_file_of(layout, place.method);
  text.add('(').add(file.empty() ? "Unknown Source" : file);
  if (const unsigned line = line_of(layout, place); line != 0) {
    std::array<char, 12> digits{};
    text.add(':').add({digits.begin(), std::to_chars(digits.begin(), digits.end(), line).ptr});
  }
  return text.add(')');
}

}  // namespace memstat::hotspot::java
