#include "analyzer/export/jfr_chunk.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "analyzer/export/interner.hpp"

namespace memstat::jfr {
namespace {

constexpr std::int64_t kMetadataId = 0;
constexpr std::int64_t kCheckpointId = 1;
constexpr std::int64_t kFirstTypeId = 2;
constexpr std::size_t kHeaderBytes = 68;

// Seven bits a byte, low ones first; but a ninth byte holds eight.
std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80 && bytes.size() < 8; number >>= 7) {
    bytes += static_cast<char>(number | 0x80);
  }
  return bytes + static_cast<char>(number);
}

std::string utf8_string(const std::string& text) {
  constexpr char kUtf8Tag = 3;
  return kUtf8Tag + varint(text.size()) + text;
}

std::string encode(std::initializer_list<Value> values) {
  std::string bytes;
  for (const Value& value : values) {
    const auto* text = std::get_if<std::string>(&value);
    bytes += text != nullptr ? utf8_string(*text) : varint(std::get<std::int64_t>(value));
  }
  return bytes;
}

// A record starts with its size, which counts its own bytes too.
std::string record(const std::string& body) {
  std::size_t size = body.size() + 1;
  while (size != body.size() + varint(size).size()) {
    ++size;
  }
  return varint(size) + body;
}

std::string big_endian(std::uint64_t number, int bytes) {
  std::string encoded;
  while (bytes-- > 0) {
    encoded += static_cast<char>(number >> (8 * bytes));
  }
  return encoded;
}

// The metadata is a tree of these, whose strings are indexes into one table.
struct Element {
  std::string name;
  std::map<std::string, std::string> attributes;
  std::vector<Element> children;
};

void append_element(std::string& out, const Element& element, Interner& strings) {
  out += varint(strings.index_of(element.name));
  out += varint(element.attributes.size());
  for (const auto& [key, value] : element.attributes) {
    out += varint(strings.index_of(key));
    out += varint(strings.index_of(value));
  }
  out += varint(element.children.size());
  for (const Element& child : element.children) {
    append_element(out, child, strings);
  }
}

std::size_t index_of(std::span<const Type> types, std::string_view name) {
  auto found = std::ranges::find(types, name, &Type::name);
  if (found == types.end()) throw std::logic_error("no JFR type " + std::string(name));
  return found - types.begin();
}

std::string id_text(std::span<const Type> types, std::string_view name) {
  return std::to_string(kFirstTypeId + index_of(types, name));
}

std::vector<Element> describe(const std::vector<Annotation>& annotations, std::span<const Type> types) {
  std::vector<Element> elements;
  for (const Annotation& annotation : annotations) {
    Element element{"annotation", {{"class", id_text(types, annotation.type)}}};
    for (std::size_t at = 0; at < annotation.values.size(); ++at) {
      bool is_array = types[index_of(types, annotation.type)].fields.at(0).is_array;
      element.attributes[is_array ? "value-" + std::to_string(at) : "value"] = annotation.values[at];
    }
    elements.push_back(std::move(element));
  }
  return elements;
}

Element describe(const Field& field, std::span<const Type> types) {
  Element element{"field",
                  {{"name", std::string(field.name)}, {"class", id_text(types, field.type)}},
                  describe(field.annotations, types)};
  if (field.is_array) element.attributes["dimension"] = std::to_string(1);
  if (types[index_of(types, field.type)].kind == Kind::pooled) element.attributes["constantPool"] = "true";
  return element;
}

Element describe(const Type& type, std::span<const Type> types) {
  Element element{"class",
                  {{"name", std::string(type.name)}, {"id", id_text(types, type.name)}},
                  describe(type.annotations, types)};
  if (type.kind == Kind::event) element.attributes["superType"] = "jdk.jfr.Event";
  if (type.kind == Kind::annotation) element.attributes["superType"] = "java.lang.annotation.Annotation";
  for (const Field& field : type.fields) {
    element.children.push_back(describe(field, types));
  }
  return element;
}

}  // namespace

std::int64_t Chunk::id_of(std::string_view type) const {
  return kFirstTypeId + static_cast<std::int64_t>(index_of(types_, type));
}

void Chunk::add_event(std::string_view type, std::initializer_list<Value> values) {
  events_ += record(varint(id_of(type)) + encode(values));
}

std::int64_t Chunk::add_constant(std::string_view type, std::initializer_list<Value> values) {
  auto& pool = pools_[id_of(type)];
  // The key 0 means null.
  return pool.try_emplace(encode(values), pool.size() + 1).first->second;
}

std::string Chunk::checkpoint() const {
  // Its start, its duration, the distance to the checkpoint before it, and its flags.
  std::string body = encode({kCheckpointId, 0, 0, 0, 0}) + varint(pools_.size());
  for (const auto& [type_id, pool] : pools_) {
    body += varint(type_id) + varint(pool.size());
    for (const auto& [constant, key] : pool) {
      body += varint(key) + constant;
    }
  }
  return record(body);
}

std::string Chunk::metadata(std::int64_t id) const {
  Element classes{"metadata"};
  for (const Type& type : types_) {
    classes.children.push_back(describe(type, types_));
  }
  Element region{"region", {{"locale", "en"}, {"gmtOffset", "0"}}};
  Interner strings;
  std::string tree;
  append_element(tree, {"root", {}, {classes, region}}, strings);

  // Its start and its duration come before the id.
  std::string body = encode({kMetadataId, 0, 0, id}) + varint(strings.strings().size());
  for (const std::string& text : strings.strings()) {
    body += utf8_string(text);
  }
  return record(body + tree);
}

std::string Chunk::finish(std::int64_t start_unix_ns, std::int64_t duration_ns) const {
  std::string pools = checkpoint();
  // After another chunk with the same metadata id, readers would keep that chunk's types. A JVM's ids are
  // small.
  std::string types = metadata(start_unix_ns + duration_ns);
  std::size_t checkpoint_offset = kHeaderBytes + events_.size();
  std::size_t metadata_offset = checkpoint_offset + pools.size();

  constexpr int kMajorVersion = 2;
  constexpr int kMinorVersion = 0;
  constexpr int kStartTicks = 0;
  constexpr int kTicksPerSecond = 1'000'000'000;
  constexpr int kCompressedIntegers = 1;
  std::string header =
      std::string("FLR") + '\0' + big_endian(kMajorVersion, 2) + big_endian(kMinorVersion, 2);
  for (std::size_t position : {metadata_offset + types.size(), checkpoint_offset, metadata_offset}) {
    header += big_endian(position, 8);
  }
  header += big_endian(start_unix_ns, 8) + big_endian(duration_ns, 8) + big_endian(kStartTicks, 8) +
            big_endian(kTicksPerSecond, 8) + big_endian(kCompressedIntegers, 4);
  return header + events_ + pools + types;
}

}  // namespace memstat::jfr
