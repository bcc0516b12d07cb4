#include "analyzer/read/json_reader.hpp"

#include <fmt/format.h>

#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "analyzer/error.hpp"
#include "report/fields.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

using Json = nlohmann::json;

constexpr int kMaxNesting = 64;
// A petabyte: more than a process can map, and little enough to add up.
constexpr std::int64_t kLargestAmount = std::int64_t{1} << 50;
// A start and an offset from it must add up too.
constexpr std::int64_t kLargestTime = std::numeric_limits<std::int64_t>::max() / 2;

// Where a value is, as in "categories[2].malloc.bytes".
struct Place {
  const Place* parent = nullptr;
  // Empty for an element of a list.
  std::string_view key;
  std::size_t index = 0;

  std::string text() const {
    if (parent == nullptr) return "";
    std::string above = parent->text();
    if (key.empty()) return fmt::format("{}[{}]", above, index);
    return fmt::format("{}{}{}", above, above.empty() ? "" : ".", key);
  }
};

void expect(bool holds, const Place& place, const Json& found, std::string_view wanted) {
  if (holds) return;
  std::string shown = found.is_number() ? found.dump() : fmt::format("a JSON {}", found.type_name());
  throw InputError(fmt::format("{} is {}, but should be {}", place.text(), shown, wanted));
}

std::int64_t read_integer(const Json& json, const Place& place, std::int64_t largest) {
  expect(json.is_number_integer(), place, json, "a whole number");
  std::string_view key = place.key;
  if (key != "limit_bytes") largest = std::min(largest, key.ends_with("_ns") ? kLargestTime : kLargestAmount);
  bool is_signed =
      key == "unexplained_bytes" || key == "tier" || key.ends_with("_ns") || key.ends_with("_id");
  std::int64_t least = is_signed ? -largest : 0;

  bool fits = json.is_number_unsigned() ? json.get<std::uint64_t>() <= static_cast<std::uint64_t>(largest)
                                        : json.get<std::int64_t>() >= least;
  if (!fits) expect(false, place, json, fmt::format("from {} to {}", least, largest));
  return json.get<std::int64_t>();
}

// Without these a gate would compare zeros. Any other key may be absent, as in an older dump.
template <class Object>
bool is_required(std::string_view key) {
  if (std::same_as<Object, Snapshot>) return key == "total" || key == "categories";
  if (std::same_as<Object, Category>) return key == "name" || key == "committed_bytes";
  return std::same_as<Object, Space> && key == "committed_bytes";
}

template <class Object>
const Json* find_member(const Json& object, const Place& place) {
  if (auto found = object.find(place.key); found != object.end()) return &*found;
  if (is_required<Object>(place.key)) throw InputError(place.text() + " is missing");
  return nullptr;
}

template <class Value>
void read(const Json& json, const Place& place, Value& value) {
  if constexpr (std::same_as<Value, std::string>) {
    expect(json.is_string(), place, json, "a string");
    value = json.get_ref<const std::string&>();
  } else if constexpr (std::is_enum_v<Value>) {
    expect(json.is_string(), place, json, "a string");
    value = enum_named<Value>(json.get_ref<const std::string&>());
  } else if constexpr (std::same_as<Value, bool>) {
    expect(json.is_boolean(), place, json, "true or false");
    value = json.get<bool>();
  } else if constexpr (std::floating_point<Value>) {
    expect(json.is_number(), place, json, "a number");
    value = json.get<Value>();
  } else if constexpr (std::unsigned_integral<Value>) {
    expect(json.is_number_unsigned(), place, json, "a whole number from 0");
    value = json.get<Value>();
  } else if constexpr (std::signed_integral<Value>) {
    value = static_cast<Value>(read_integer(json, place, std::numeric_limits<Value>::max()));
  } else if constexpr (kIsOptional<Value>) {
    if (!json.is_null()) read(json, place, value.emplace());
  } else if constexpr (kIsVector<Value>) {
    expect(json.is_array(), place, json, "a list");
    for (const Json& element : json) {
      Place inner{.parent = &place, .index = value.size()};
      read(element, inner, value.emplace_back());
    }
  } else {
    expect(json.is_object(), place, json, "an object");
    for_each_field(value, [&](std::string_view key, auto& member) {
      Place inner{.parent = &place, .key = key};
      if (const Json* found = find_member<Value>(json, inner)) read(*found, inner, member);
    });
  }
}

// The parser has no limit of its own, and its callback, which could set one, is quadratic in a list's length.
void check_nesting(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    char byte = text[at];
    if (byte == '\\') ++at;
    if (byte == '"') quoted = !quoted;
    if (quoted) continue;
    if ((byte == ']' || byte == '}') && depth > 0) --depth;
    if ((byte == '[' || byte == '{') && ++depth > kMaxNesting) {
      throw InputError(fmt::format("the JSON is nested more than {} deep", kMaxNesting));
    }
  }
}

Json parse(std::string_view text) {
  check_nesting(text);
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) throw InputError("the JSON is cut off before its end");
    // Drops the library's error code, and the echo of the input, which has no bound.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    throw InputError(fmt::format("not valid JSON: {}", cause.substr(0, cause.find("; last read"))));
  } catch (const Json::out_of_range&) {
    throw InputError("the JSON holds a number that is too large");
  }
}

void check_version(const Json& json, const Place& root) {
  Place place{.parent = &root, .key = "format_version"};
  auto found = json.find(place.key);
  if (found == json.end()) throw InputError("JSON, but not a memstat dump: it has no format_version");
  std::int64_t version = read_integer(*found, place, kLargestAmount);
  expect(version >= 1, place, *found, "at least 1");
  if (version > kFormatVersion) {
    throw InputError(fmt::format("format_version {} needs a newer memstat: this one reads up to {}", version,
                                 kFormatVersion));
  }
}

void check_consistency(const Snapshot& snapshot) {
  if (snapshot.unit_bytes != 1 && scale_name(snapshot.unit_bytes).empty()) {
    throw InputError(
        fmt::format("unit_bytes is {}, but should be that of B, KB, MB or GB", snapshot.unit_bytes));
  }
  std::set<std::string_view> names;
  for (const Category& category : snapshot.categories) {
    if (!names.insert(category.name).second) {
      throw InputError(fmt::format("the category \"{:.100}\" is listed twice", category.name));
    }
  }
}

}  // namespace

Snapshot read_json(std::string_view text) {
  Json json = parse(text);
  Place root;
  check_version(json, root);
  Snapshot snapshot;
  read(json, root, snapshot);
  check_consistency(snapshot);
  return snapshot;
}

}  // namespace memstat
