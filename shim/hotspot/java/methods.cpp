#include "shim/hotspot/java/methods.hpp"

#include <charconv>
#include <cstdint>

#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/files.hpp"

namespace memstat::hotspot::java {
namespace {

constexpr std::uint8_t kHasLineTable = 1;
// What AsyncGetCallTrace gives in place of a bytecode index.
constexpr int kNativeMethod = -3;

template <typename T = os::Address>
T load(os::Address address) {
  return *reinterpret_cast<const T*>(address);
}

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
  bool complete = true;
  const auto need = [&](std::optional<std::size_t> value, std::optional<std::size_t> elsewhere = {}) {
    complete = complete && (value || elsewhere);
    return value.value_or(elsewhere.value_or(0));
  };
  MethodReader reader;
  reader.method_code_ = need(field_offset("Method", "_constMethod"));
  reader.code_pool_ = need(field_offset("ConstMethod", "_constants"));
  reader.code_flags_ =
      need(field_offset("ConstMethod", "_flags"), field_offset("ConstMethod", "_flags._flags"));
  reader.code_bytes_ = need(field_offset("ConstMethod", "_code_size"));
  reader.code_name_ = need(field_offset("ConstMethod", "_name_index"));
  reader.code_header_bytes_ = need(vm_structs::type_size("ConstMethod"));
  reader.pool_class_ = need(field_offset("ConstantPool", "_pool_holder"));
  reader.pool_header_bytes_ = need(vm_structs::type_size("ConstantPool"));
  reader.class_name_ = need(field_offset("Klass", "_name"));
  reader.symbol_length_ = need(field_offset("Symbol", "_length"));
  reader.symbol_text_ = need(field_offset("Symbol", "_body"));
  const std::optional<std::size_t> in_pool = field_offset("ConstantPool", "_source_file_name_index");
  reader.source_file_ = need(in_pool, field_offset("InstanceKlass", "_source_file_name_index"));
  reader.source_file_is_in_pool_ = in_pool.has_value();
  return complete ? std::optional(reader) : std::nullopt;
}

std::optional<int> MethodReader::probe_code_bytes(MethodId method) const {
  const os::Address target = os::read_memory<os::Address>(method).value_or(0);
  const os::Address code = os::read_memory<os::Address>(target + method_code_).value_or(0);
  return os::read_memory<std::uint16_t>(code + code_bytes_);
}

os::Address MethodReader::code_of(MethodId method) const {
  return load(load(method) + method_code_);
}

std::string_view MethodReader::symbol(os::Address address) const {
  return {reinterpret_cast<const char*>(address + symbol_text_),
          load<std::uint16_t>(address + symbol_length_)};
}

std::string_view MethodReader::pool_symbol(os::Address pool, os::Address index_address) const {
  const auto index = load<std::uint16_t>(index_address);
  return index == 0 ? "" : symbol(load(pool + pool_header_bytes_ + index * sizeof(os::Address)));
}

std::string_view MethodReader::name(MethodId method) const {
  const os::Address code = code_of(method);
  return pool_symbol(load(code + code_pool_), code + code_name_);
}

int MethodReader::line(MethodId method, int bytecode_index) const {
  const os::Address code = code_of(method);
  if ((load<std::uint8_t>(code + code_flags_) & kHasLineTable) == 0) return 0;
  // The entries are in no order.
  int best_index = -1;
  int best_line = 0;
  LineTable table(code + code_header_bytes_ + load<std::uint16_t>(code + code_bytes_), integer_bias_);
  while (table.advance()) {
    if (table.bytecode_index > std::max(bytecode_index, 0) || table.bytecode_index <= best_index) continue;
    best_index = table.bytecode_index;
    best_line = table.line;
  }
  return best_line;
}

FrameText MethodReader::describe(MethodId method, int bytecode_index) const {
  if (method == 0) return FrameText("(unknown method)");
  const os::Address pool = load(code_of(method) + code_pool_);
  const os::Address holder = load(pool + pool_class_);
  const std::string_view class_name = symbol(load(holder + class_name_));
  FrameText text;
  if (is_hidden(class_name)) return text;
  for (const char letter : class_name) {
    text.add(letter == '/' ? '.' : letter);
  }
  text.add('.').add(name(method));
  if (bytecode_index == kNativeMethod) return text.add("(Native Method)");

  const std::string_view file = pool_symbol(pool, (source_file_is_in_pool_ ? pool : holder) + source_file_);
  text.add('(').add(file.empty() ? "Unknown Source" : file);
  if (const int number = line(method, bytecode_index); number != 0) {
    std::array<char, 12> digits{};
    text.add(':').add({digits.begin(), std::to_chars(digits.begin(), digits.end(), number).ptr});
  }
  return text.add(')');
}

}  // namespace memstat::hotspot::java
