#include "analyzer/export/jfr_types.hpp"

#include <utility>

namespace memstat::jfr {
namespace {

using Text = std::string_view;

constexpr Text kString = "java.lang.String";

Field field(Text type, Text name, Text label, std::vector<Annotation> annotations = {}) {
  annotations.push_back({"jdk.jfr.Label", {label}});
  return {name, type, std::move(annotations)};
}

Field described(Field plain, Text description) {
  plain.annotations.push_back({"jdk.jfr.Description", {description}});
  return plain;
}

Field bytes(Text name, Text label) {
  return field("long", name, label, {{"jdk.jfr.Unsigned"}, {"jdk.jfr.DataAmount", {"BYTES"}}});
}

void add_event(std::vector<Type>& types, Text name, Text label, std::vector<Text> category,
               std::vector<Field> fields) {
  category.insert(category.begin(), "Java Virtual Machine");
  fields.insert(fields.begin(), field("long", "startTime", "Start Time", {{"jdk.jfr.Timestamp", {"TICKS"}}}));
  types.push_back({name, Kind::event, {{"jdk.jfr.Label", {label}}, {"jdk.jfr.Category", category}}, fields});
}

void add_basics(std::vector<Type>& types) {
  for (Text name : {Text("boolean"), Text("short"), Text("int"), Text("long"), kString}) {
    types.push_back({name});
  }
  Field value{"value", kString};
  types.push_back({"jdk.jfr.Label", Kind::annotation, {}, {value}});
  types.push_back({"jdk.jfr.Description", Kind::annotation, {}, {value}});
  types.push_back(
      {"jdk.jfr.Category", Kind::annotation, {}, {{.name = "value", .type = kString, .is_array = true}}});

  // The tools format a value by its annotation only if that is marked as a content type.
  Annotation content_type{"jdk.jfr.ContentType"};
  types.push_back({content_type.type, Kind::annotation});
  for (Text name : {"jdk.jfr.Timestamp", "jdk.jfr.Timespan", "jdk.jfr.DataAmount"}) {
    types.push_back({name, Kind::annotation, {content_type}, {value}});
  }
  for (Text name : {"jdk.jfr.MemoryAddress", "jdk.jfr.Frequency"}) {
    types.push_back({name, Kind::annotation, {content_type}});
  }
  types.push_back({"jdk.jfr.Unsigned", Kind::annotation});
}

void add_memory(std::vector<Type>& types) {
  Field reserved = bytes("reserved", "Reserved Memory");
  Field committed = bytes("committed", "Committed Memory");
  add_event(types, "jdk.NativeMemoryUsage", "Native Memory Usage Per Type", {"Memory"},
            {field(kString, "type", "Memory Type"), reserved, committed});
  add_event(types, "jdk.NativeMemoryUsageTotal", "Total Native Memory Usage", {"Memory"},
            {reserved, committed});
}

void add_compiler(std::vector<Type>& types) {
  Field name = field(kString, "name", "Name");
  types.push_back(
      {"java.lang.Thread",
       Kind::pooled,
       {},
       {field(kString, "osName", "OS Thread Name"), field("long", "osThreadId", "OS Thread Id")}});
  types.push_back({"java.lang.Class", Kind::pooled, {}, {name}});
  types.push_back(
      {"jdk.types.Method",
       Kind::pooled,
       {},
       {field("java.lang.Class", "type", "Type"), name, field(kString, "descriptor", "Descriptor")}});

  Field compiler = field(kString, "compiler", "Compiler");
  add_event(types, "jdk.Compilation", "Compilation", {"Compiler"},
            {field("long", "duration", "Duration", {{"jdk.jfr.Timespan", {"TICKS"}}}),
             field("java.lang.Thread", "eventThread", "Event Thread"),
             field("int", "compileId", "Compilation Identifier"), compiler,
             field("jdk.types.Method", "method", "Method"),
             field("short", "compileLevel", "Compilation Level", {{"jdk.jfr.Unsigned"}}),
             field("boolean", "isOsr", "On Stack Replacement"),
             described(bytes("arenaBytes", "Peak Arena Usage"),
                       "The peak of arena memory during the compilation")});
  add_event(types, "jdk.CompilerQueueUtilization", "Compiler Queue Utilization", {"Compiler"},
            {compiler, field("long", "addedRate", "Requests Added Rate", {{"jdk.jfr.Frequency"}}),
             field("long", "removedRate", "Requests Removed Rate", {{"jdk.jfr.Frequency"}}),
             field("long", "queueSize", "Queue Size"), field("long", "peakQueueSize", "Peak Queue Size"),
             field("long", "addedCount", "Requests Added"), field("long", "removedCount", "Requests Removed"),
             field("long", "totalAddedCount", "Total Requests Added"),
             field("long", "totalRemovedCount", "Total Requests Removed"),
             field("int", "compilerThreadCount", "Compiler Thread Count"),
             described(field("boolean", "estimated", "Estimated"),
                       "All but the size and the thread count are estimates")});
}

void add_shenandoah(std::vector<Type>& types) {
  Field index = field("int", "index", "Index", {{"jdk.jfr.Unsigned"}});
  Field start = field("long", "start", "Start", {{"jdk.jfr.Unsigned"}, {"jdk.jfr.MemoryAddress"}});
  Field used = bytes("used", "Used");
  add_event(types, "jdk.ShenandoahHeapRegionInformation", "Shenandoah Heap Region Information",
            {"GC", "Detailed"}, {index, field(kString, "state", "State"), start, used});
  add_event(types, "jdk.ShenandoahHeapRegionStateChange", "Shenandoah Heap Region State Change",
            {"GC", "Detailed"},
            {index, field(kString, "from", "From"), field(kString, "to", "To"), start, used,
             described(field("boolean", "inferred", "Inferred"), "Filled in between two polls, not seen")});
}

}  // namespace

std::vector<Type> hotspot_types() {
  std::vector<Type> types;
  add_basics(types);
  add_memory(types);
  add_compiler(types);
  add_shenandoah(types);
  return types;
}

}  // namespace memstat::jfr
