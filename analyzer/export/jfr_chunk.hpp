// The JFR file format, version 2.0, which JDK 8u262 and all later ones read. A chunk is a header, the events,
// one checkpoint with the constant pools, and the metadata that describes every type used.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace memstat::jfr {

struct Annotation {
  std::string_view type;
  std::vector<std::string_view> values;
};

struct Field {
  std::string_view name;
  std::string_view type;
  std::vector<Annotation> annotations;
  bool is_array = false;
};

// A field whose type is `pooled` holds a key into that type's constant pool.
enum class Kind { primitive, pooled, annotation, event };

struct Type {
  std::string_view name;
  Kind kind = Kind::primitive;
  std::vector<Annotation> annotations;
  std::vector<Field> fields;
};

// A number, a boolean or a pool's key; or a string.
using Value = std::variant<std::int64_t, std::string>;

// Its clock ticks once a nanosecond, from 0 at the start.
class Chunk {
 public:
  // `types` must outlive the chunk.
  explicit Chunk(std::span<const Type> types) : types_(types) {}

  // Values are in the order of the type's fields.
  void add_event(std::string_view type, std::initializer_list<Value> values);
  // Gives the constant's key, which equal constants share.
  std::int64_t add_constant(std::string_view type, std::initializer_list<Value> values);

  std::string finish(std::int64_t start_unix_ns, std::int64_t duration_ns) const;

 private:
  std::int64_t id_of(std::string_view type) const;
  std::string checkpoint() const;
  std::string metadata(std::int64_t id) const;

  std::span<const Type> types_;
  std::string events_;
  // By type id: each encoded constant, and its key.
  std::map<std::int64_t, std::map<std::string, std::int64_t>> pools_;
};

}  // namespace memstat::jfr
