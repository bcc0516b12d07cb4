// Written by hand because nlohmann's serializer reads the locale and needs the whole document in memory.
#include "report/json_writer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "report/fields.hpp"
#include "report/printable.hpp"

namespace memstat {
namespace {

void append_string(std::string& out, std::string_view text) {
  out += '"';
  for (char byte : valid_utf8(text)) {
    if (byte == '"' || byte == '\\') out += '\\';
    if (static_cast<unsigned char>(byte) < ' ' || byte == '\x7f') {
      out += fmt::format("\\u{:04x}", static_cast<int>(byte));
    } else {
      out += byte;
    }
  }
  out += '"';
}

template <class Object, class Member>
bool is_left_out(std::string_view key, const Member& member) {
  // The format promises malloc.peak_bytes, so an unknown one is null.
  if constexpr (kIsOptional<Member>) return !member && !(std::same_as<Object, Blocks> && key == "peak_bytes");
  return false;
}

void append_key(std::string& out, std::string_view key) {
  if (out.back() != '{') out += ", ";
  out.append("\"").append(key).append("\": ");
}

template <class Value>
void append(std::string& out, const Value& value) {
  if constexpr (std::same_as<Value, std::string>) {
    append_string(out, value);
  } else if constexpr (std::is_enum_v<Value>) {
    append_string(out, name_of(value));
  } else if constexpr (std::floating_point<Value>) {
    out += fmt::format("{}", std::isfinite(value) ? value : 0);
  } else if constexpr (std::integral<Value>) {
    out += fmt::to_string(value);
  } else if constexpr (kIsOptional<Value>) {
    if (value) return append(out, *value);
    out += "null";
  } else if constexpr (kIsVector<Value>) {
    out += '[';
    for (const auto& element : value) {
      if (out.back() != '[') out += ", ";
      append(out, element);
    }
    out += ']';
  } else {
    out += '{';
    for_each_field(value, [&](std::string_view key, const auto& member) {
      if (is_left_out<Value>(key, member)) return;
      append_key(out, key);
      append(out, member);
    });
    out += '}';
  }
}

template <class Value>
void write_member(const Value& value, const Sink& sink) {
  std::string text;
  append(text, value);
  sink(text);
}

// An element a line, which bounds our memory and suits grep and diff.
template <class Element>
void write_member(const std::vector<Element>& elements, const Sink& sink) {
  const char* before = "[\n    ";
  for (const Element& element : elements) {
    std::string text = before;
    append(text, element);
    sink(text);
    before = ",\n    ";
  }
  sink(elements.empty() ? "[]" : "\n  ]");
}

}  // namespace

void write_json(const Snapshot& snapshot, const Sink& sink) {
  sink(fmt::format("{{\n  \"format_version\": {}", kFormatVersion));
  for_each_field(snapshot, [&](std::string_view key, const auto& member) {
    if (is_left_out<Snapshot>(key, member)) return;
    sink(fmt::format(",\n  \"{}\": ", key));
    write_member(member, sink);
  });
  sink("\n}\n");
}

}  // namespace memstat
