#include "shim/hotspot/earlier_memory.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "shim/hotspot/classes/graph.hpp"
#include "shim/hotspot/heap/objects.hpp"
#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/tags.hpp"
#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/files.hpp"
#include "shim/os/system.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot {
namespace {

using os::Address;

Address word_at(std::optional<Address> address) {
  return os::read_memory<Address>(address.value_or(0)).value_or(0);
}

Address static_word(std::string_view type, std::string_view field) {
  return word_at(vm_structs::static_address(type, field));
}

// Older JDKs lack some categories, and file their memory under another.
const char* category_here(const char* category, const char* older) {
  return libjvm()->has_tags() && tag_named(category) == track::kNoTag ? older : category;
}

os::Span code_cache() {
  if (const Address start = static_word("CodeCache", "_low_bound"))
    return {start, static_word("CodeCache", "_high_bound")};
  // JDK 8 has one heap.
  vm_structs::Needs need;
  const Address space =
      static_word("CodeCache", "_heap") + need(vm_structs::field_offset("CodeHeap", "_memory"));
  const os::Span span{word_at(space + need(vm_structs::field_offset("VirtualSpace", "_low_boundary"))),
                      word_at(space + need(vm_structs::field_offset("VirtualSpace", "_high_boundary")))};
  return need.all_met ? span : os::Span{};
}

struct HolderRow {
  std::string_view prefix;
  const char* category;
};

// The first that matches decides.
constexpr auto kCategoriesByHolder = std::to_array<HolderRow>({
    {"java.util.zip.", category::kZlib},
    {"libzip.so", category::kZlib},
    {"libz.so", category::kZlib},
    {"java.nio.Direct", category::kOther},
    {"java.nio.Mapped", category::kOther},
    {"jdk.internal.foreign.", category::kOther},
    {"sun.nio.", category::kOther},
    {"libjvm.so", category::kJvm},
    // These have the addresses of HotSpot's own objects.
    {"java.lang.Thread", category::kJvm},
    {"java.lang.Class", category::kJvm},
    {"java.lang.Module", category::kJvm},
    {"java.lang.invoke.", category::kJvm},
    {"jdk.jfr.", category::kJvm},
});

}  // namespace

std::vector<Reservation> known_reservations() {
  std::vector<Reservation> found = {{code_cache(), category::kCode},
                                    {{static_word("MetaspaceObj", "_shared_metaspace_base"),
                                      static_word("MetaspaceObj", "_shared_metaspace_top")},
                                     category::kSharedClassSpace}};
  // ZGC's heap is a file, in a range that spans much else.
  const std::optional<Address> uses_zgc = vm_structs::flag_address("UseZGC");
  if (!uses_zgc || !os::load<bool>(*uses_zgc)) {
    const AddressRange range = heap::reserved_heap();
    found.push_back({{range.start, range.end}, category::kJavaHeap});
  }
  return found;
}

// Each collector has its own tables, and vmStructs describes few. But all are within a few steps of the
// heap's object, as a start that is followed by an end or a size.
std::vector<os::Span> possible_collector_tables() {
  constexpr int kSteps = 3;
  constexpr std::size_t kMostObjects = 4000;
  constexpr std::size_t kHeapWords = 512;
  constexpr std::size_t kOtherWords = 32;
  std::vector<os::Span> spans;
  classes::PageCache memory;
  std::set<Address> seen;
  std::vector<Address> objects = {static_word("Universe", "_collectedHeap")};
  for (int step = 0; step < kSteps; ++step) {
    for (const Address object : std::exchange(objects, {})) {
      for (std::size_t index = 0; index < (step == 0 ? kHeapWords : kOtherWords); ++index) {
        const auto [word, next] = memory.get<std::array<Address, 2>>(object + index * sizeof(Address));
        if (word < os::page_bytes() || word >> os::kAddressBits != 0 || word % 8 != 0) continue;
        if (word % os::page_bytes() == 0) {
          if (next != 0 && next % os::page_bytes() == 0)
            spans.push_back({word, next > word ? next : word + next});
        } else if (seen.size() < kMostObjects && !libjvm()->module->placement.contains(word) &&
                   seen.insert(word).second) {
          objects.push_back(word);
        }
      }
    }
  }
  return spans;
}

void for_each_metadata_address(const std::function<void(Address, const char*)>& visit) {
  constexpr std::size_t kMostClasses = 1 << 20;
  std::optional<classes::Graph> graph = classes::Graph::find();
  const std::optional<std::size_t> pool = vm_structs::field_offset("InstanceKlass", "_constants");
  const std::optional<Address> is_compressed = vm_structs::flag_address("UseCompressedClassPointers");
  if (!graph || !pool) return;
  const char* metadata = category_here(category::kMetaspace, category::kClass);
  const char* class_space = !is_compressed || os::load<bool>(*is_compressed) ? category::kClass : metadata;
  classes::PageCache memory;
  std::size_t steps = 0;
  for (Address data = graph->first_data(); data != 0 && ++steps < kMostClasses;
       data = graph->next_data(data)) {
    for (Address klass = graph->first_class(data);
         klass != 0 && ++steps < kMostClasses && graph->belongs_to(klass, data);
         klass = graph->next_class(klass)) {
      // An array's class has no constant pool.
      if (!graph->name_of(klass).starts_with('[')) visit(memory.get(klass + *pool), metadata);
      visit(klass, class_space);
    }
  }
}

FileLabel label_of_file(std::string_view path) {
  if (os::base_name(path).starts_with("memfd:java_heap"))
    return {category::kJavaHeap, track::CommitRule::never};
  if (os::contains(path, "/hsperfdata_")) return {category::kInternal};
  if (path.ends_with(".jsa") || path.ends_with(".aot")) return {category::kSharedClassSpace};
  return {category::kMappedFiles, track::CommitRule::accessible};
}

const char* category_by_holder(const Holder& holder) {
  for (const HolderRow& row : kCategoriesByHolder) {
    if (!holder.holder.starts_with(row.prefix)) continue;
    // JDK 8, which has one code heap, counts Unsafe's blocks as Internal.
    const bool is_jdk8 = static_word("CodeCache", "_low_bound") == 0;
    return is_jdk8 && row.category == std::string_view(category::kOther) ? category::kInternal : row.category;
  }
  return nullptr;
}

}  // namespace memstat::hotspot
