#include "shim/hotspot/java/methods.hpp"

#include <charconv>
#include <cstdint>

#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"

namespace memstat::hotspot::java {
namespace {

using os::Address;
using os::load;

constexpr std::uint8_t kHasLineTable = 1;
// What AsyncGetCallTrace gives in place of a bytecode index.
constexpr int kNativeMethod = -3;

// Pairs of steps in bytecode index and line, as CompressedLineNumberWriteStream packs them.
class LineTable {
 public:
  LineTable(os::Address start, unsigned integer_bias) : next_(start), integer_bias_(integer_bias) {}

  bool advance() {
    const unsigned packed = read_byte();
    if (packed == 0) return false;
    const bool is_escape = packed == 0xff;
    bytecode_index += is_escape ? read_integer() : static_cast<int>(packed >> 3);
    line += is_escape ? read_integer() : static_cast<int>(packed & 7);
    return true;
  }

  int bytecode_index = 0;
  int line = 0;

 private:
  unsigned read_byte() { return load<std::uint8_t>(next_++); }

  // Pack200's UNSIGNED5, with the sign in the lowest bit.
  int read_integer() {
    constexpr unsigned kFirstContinuingByte = 192;
    unsigned sum = 0;
    for (int shift = 0; shift <= 24; shift += 6) {
      const unsigned byte = read_byte();
      sum += (byte - integer_bias_) << shift;
      if (byte < kFirstContinuingByte) break;
    }
    return static_cast<int>(sum >> 1) ^ -static_cast<int>(sum & 1);
  }

  os::Address next_;
  unsigned integer_bias_;
};

bool is_hidden(std::string_view class_name) {
  return os::contains(class_name, "$$Lambda") ||
         (class_name.starts_with("java/lang/invoke/") &&
          (os::contains(class_name, "LambdaForm$") || class_name.ends_with("$Holder")));
}

}  // namespace

std::optional<MethodReader> MethodReader::create() {
  using vm_structs::field_offset;
  const auto flags = field_offset("ConstMethod", "_flags");
  const auto file_in_pool = field_offset("ConstantPool", "_source_file_name_index");
  vm_structs::Needs need;
  MethodReader reader;
  reader.names_ = need(MethodNames::find());
  reader.flags_ = need(flags ? flags : field_offset("ConstMethod", "_flags._flags"));
  reader.code_bytes_ = need(field_offset("ConstMethod", "_code_size"));
  reader.code_ = need(vm_structs::type_size("ConstMethod"));
  reader.source_file_ =
      need(file_in_pool ? file_in_pool : field_offset("InstanceKlass", "_source_file_name_index"));
  reader.source_file_is_in_pool_ = file_in_pool.has_value();
  return need.all_met ? std::optional(reader) : std::nullopt;
}

std::optional<int> MethodReader::probe_code_bytes(MethodId id) const {
  const Address method = os::read_memory<Address>(id).value_or(0);
  const Address header = os::read_memory<Address>(names_.const_method_field(method)).value_or(0);
  return os::read_memory<std::uint16_t>(header + code_bytes_);
}

std::string_view MethodReader::name(MethodId id) const {
  return names_.name(load<Address>(id));
}

int MethodReader::line(MethodId id, int bytecode_index) const {
  const Address header = names_.const_method(load<Address>(id));
  if ((load<std::uint8_t>(header + flags_) & kHasLineTable) == 0) return 0;
  // The entries are in no order.
  int best_index = -1;
  int best_line = 0;
  LineTable table(header + code_ + load<std::uint16_t>(header + code_bytes_), integer_bias_);
  while (table.advance()) {
    if (table.bytecode_index > std::max(bytecode_index, 0) || table.bytecode_index <= best_index) continue;
    best_index = table.bytecode_index;
    best_line = table.line;
  }
  return best_line;
}

FrameText MethodReader::describe(MethodId id, int bytecode_index) const {
  if (id == 0) return FrameText("(unknown method)");
  const auto method = load<Address>(id);
  FrameText text;
  if (is_hidden(names_.class_name(method))) return text;
  names_.add_dotted_class_name(method, text);
  text.add('.').add(names_.name(method));
  if (bytecode_index == kNativeMethod) return text.add("(Native Method)");

  const Address file_owner = source_file_is_in_pool_ ? names_.pool(method) : names_.holder(method);
  const std::string_view file = names_.constant(method, file_owner + source_file_);
  text.add('(').add(file.empty() ? "Unknown Source" : file);
  if (const int number = line(id, bytecode_index); number != 0) {
    std::array<char, 12> digits{};
    text.add(':').add({digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }
  return text.add(')');
}

}  // namespace memstat::hotspot::java
