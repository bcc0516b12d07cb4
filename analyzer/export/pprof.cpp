#include "analyzer/export/pprof.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <charconv>
#include <protozero/pbf_builder.hpp>
#include <stdexcept>

#include "analyzer/export/interner.hpp"

namespace memstat {
namespace {

using protozero::pbf_builder;
using Tag = protozero::pbf_tag_type;

// The field numbers of pprof's profile.proto.
enum class Profile : Tag {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string_table = 6,
  time_nanos = 9,
  default_sample_type = 14
};
enum class ValueType : Tag { type = 1, unit = 2 };
enum class Sample : Tag { location_id = 1, value = 2, label = 3 };
enum class Label : Tag { key = 1, str = 2 };
enum class Mapping : Tag { id = 1, has_functions = 7 };
enum class Location : Tag { id = 1, mapping_id = 2, line = 4 };
enum class Line : Tag { function_id = 1, line = 2 };
enum class Function : Tag { id = 1, name = 2, filename = 4 };

constexpr std::uint64_t kMappingId = 1;

struct SourceLine {
  std::string function;
  std::string file;
  std::int64_t line = 0;
};

// A Java frame reads "App.leak(App.java:7)". Any other is all function.
SourceLine locate(const std::string& frame) {
  std::size_t open = frame.rfind('(');
  std::size_t colon = frame.rfind(':');
  if (open == std::string::npos || colon == std::string::npos || colon < open) return {frame};
  SourceLine source{frame.substr(0, open), frame.substr(open + 1, colon - open - 1)};
  auto [end, error] = std::from_chars(frame.data() + colon + 1, frame.data() + frame.size(), source.line);
  return error == std::errc() && std::string_view(end) == ")" ? source : SourceLine{frame};
}

class ProfileWriter {
 public:
  explicit ProfileWriter(std::string& out) : profile_(out) { strings_.index_of(""); }

  void add_sample_type(const std::string& type, const std::string& unit) {
    pbf_builder<ValueType> value_type(profile_, Profile::sample_type);
    value_type.add_uint64(ValueType::type, strings_.index_of(type));
    value_type.add_uint64(ValueType::unit, strings_.index_of(unit));
  }

  void add_sample(const Stack& stack) {
    std::vector<std::uint64_t> locations;
    for (auto frame = stack.frames.rbegin(); frame != stack.frames.rend(); ++frame) {
      locations.push_back(frames_.index_of(*frame) + 1);
    }
    std::array values{stack.count, stack.bytes};
    pbf_builder<Sample> sample(profile_, Profile::sample);
    sample.add_packed_uint64(Sample::location_id, locations.begin(), locations.end());
    sample.add_packed_int64(Sample::value, values.begin(), values.end());
    pbf_builder<Label> label(sample, Sample::label);
    label.add_uint64(Label::key, strings_.index_of("category"));
    label.add_uint64(Label::str, strings_.index_of(stack.frames.front()));
  }

  void finish(std::int64_t unix_ns) {
    add_mapping();
    std::uint64_t id = 0;
    for (const std::string& frame : frames_.strings()) {
      SourceLine source = locate(frame);
      add_function(++id, source);
      add_location(id, source);
    }
    if (unix_ns != 0) profile_.add_int64(Profile::time_nanos, unix_ns);
    profile_.add_uint64(Profile::default_sample_type, strings_.index_of("inuse_space"));
    for (const std::string& text : strings_.strings()) {
      profile_.add_string(Profile::string_table, text);
    }
  }

 private:
  // Tells pprof that all is symbolised already, so that it looks for no binary.
  void add_mapping() {
    pbf_builder<Mapping> mapping(profile_, Profile::mapping);
    mapping.add_uint64(Mapping::id, kMappingId);
    mapping.add_bool(Mapping::has_functions, true);
  }

  void add_function(std::uint64_t id, const SourceLine& source) {
    pbf_builder<Function> function(profile_, Profile::function);
    function.add_uint64(Function::id, id);
    function.add_uint64(Function::name, strings_.index_of(source.function));
    function.add_uint64(Function::filename, strings_.index_of(source.file));
  }

  void add_location(std::uint64_t id, const SourceLine& source) {
    pbf_builder<Location> location(profile_, Profile::location);
    location.add_uint64(Location::id, id);
    location.add_uint64(Location::mapping_id, kMappingId);
    pbf_builder<Line> line(location, Location::line);
    line.add_uint64(Line::function_id, id);
    line.add_int64(Line::line, source.line);
  }

  pbf_builder<Profile> profile_;
  Interner strings_;
  Interner frames_;
};

std::string gzip(std::string_view data) {
  constexpr int kGzipWindowBits = MAX_WBITS + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string packed(deflateBound(&stream, data.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(data.data());
  stream.avail_in = data.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  int result = deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) throw std::runtime_error("zlib cannot compress the profile");
  return packed;
}

}  // namespace

std::string export_pprof(std::span<const Stack> stacks, std::int64_t unix_ns) {
  std::string profile;
  ProfileWriter writer(profile);
  writer.add_sample_type("inuse_objects", "count");
  writer.add_sample_type("inuse_space", "bytes");
  for (const Stack& stack : stacks) {
    writer.add_sample(stack);
  }
  writer.finish(unix_ns);
  return gzip(profile);
}

}  // namespace memstat
