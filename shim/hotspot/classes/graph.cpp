#include "shim/hotspot/classes/graph.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/vm_values.hpp"

namespace memstat::hotspot::classes {
namespace {

using vm_structs::field_offset;
using vm_structs::flag_value;

constexpr std::size_t kWordBytes = sizeof(Address);
constexpr std::size_t kLongestName = 300;
constexpr int kDeepestInheritance = 32;
// markWord::klass_shift, under -XX:+UseCompactObjectHeaders.
constexpr int kCompactClassShift = 42;

}  // namespace

void PageCache::read(Address address, void* into, std::size_t bytes) {
  constexpr std::size_t kPageBytes = os::kSmallestPageBytes;
  for (std::size_t done = 0; done < bytes;) {
    const std::size_t offset = (address + done) % kPageBytes;
    const Address start = address + done - offset;
    const std::size_t slot = start / kPageBytes % kPages;
    char* page = &contents_[slot * kPageBytes];
    if (starts_[slot] != start && !os::read_memory(start, page, kPageBytes)) std::memset(page, 0, kPageBytes);
    starts_[slot] = start;
    const std::size_t part = std::min(bytes - done, kPageBytes - offset);
    std::memcpy(static_cast<char*>(into) + done, page + offset, part);
    done += part;
  }
}

std::optional<Graph> Graph::find() {
  Graph graph;
  if (!graph.find_lists()) return std::nullopt;
  graph.find_object_layout();
  return graph;
}

bool Graph::find_lists() {
  vm_structs::Needs need;
  head_ = need(vm_structs::static_address("ClassLoaderDataGraph", "_head"));
  data_next_ = need(field_offset("ClassLoaderData", "_next"));
  data_loader_ = need(field_offset("ClassLoaderData", "_class_loader"));
  class_super_ = need(field_offset("Klass", "_super"));
  class_name_ = need(field_offset("Klass", "_name"));
  symbol_length_ = need(field_offset("Symbol", "_length"));
  symbol_body_ = need(field_offset("Symbol", "_body"));
  is_jdk8_ = !field_offset("Klass", "_next_link");
  if (is_jdk8_) {
    // It exports none of these. belongs_to() would refuse every class if they were wrong.
    data_classes_ = 5 * kWordBytes;
    data_is_hidden_ = 4 * kWordBytes + 2;
    class_next_ = need(field_offset("Klass", "_next_sibling")) + kWordBytes;
    class_data_ = class_next_ + kWordBytes;
    return need.all_met && data_loader_ == 0;
  }
  data_classes_ = need(field_offset("ClassLoaderData", "_klasses"));
  class_next_ = need(field_offset("Klass", "_next_link"));
  class_data_ = need(field_offset("Klass", "_class_loader_data"));
  for (const char* name : {"_has_class_mirror_holder", "_is_unsafe_anonymous", "_is_anonymous"}) {
    data_is_hidden_ = field_offset("ClassLoaderData", name).value_or(data_is_hidden_);
  }
  return need.all_met && data_is_hidden_ != 0;
}

void Graph::find_object_layout() {
  // The fields have moved twice.
  const auto packing = [&](const char* flag, const char* type, const std::string& member) {
    std::optional<Packing> found;
    if (!flag_value<bool>(flag).value_or(true)) return found;
    for (const auto& [owner, prefix] : {std::pair{"Universe", member}, {type, member}, {type, ""}}) {
      const auto base = vm_structs::static_value<Address>(owner, prefix + "_base");
      const auto shift = vm_structs::static_value<int>(owner, prefix + "_shift");
      if (base && shift) found = Packing{*base, *shift};
    }
    can_read_objects_ = can_read_objects_ && found;
    return found;
  };
  // ZGC's references cannot be followed without its barriers.
  can_read_objects_ = !flag_value<bool>("UseZGC").value_or(false);
  has_compact_headers_ = flag_value<bool>("UseCompactObjectHeaders").value_or(false);
  object_packing_ = packing("UseCompressedOops", "CompressedOops", "_narrow_oop.");
  class_packing_ = packing("UseCompressedClassPointers", "CompressedKlassPointers", "_narrow_klass.");
  const LibJvm* jvm = libjvm();
  for (const JvmSymbol symbol : {JvmSymbol::loader_parent_offset, JvmSymbol::loader_parent_offset_11}) {
    if (jvm == nullptr || (*jvm)[symbol].size != sizeof(int)) continue;
    loader_parent_ = std::max(0, memory_.get<int>((*jvm)[symbol].start));
  }
}

std::string Graph::name_of(Address klass) {
  const Address symbol = memory_.get(klass + class_name_);
  std::string name(std::min<std::size_t>(memory_.get<std::uint16_t>(symbol + symbol_length_), kLongestName),
                   '\0');
  memory_.read(symbol + symbol_body_, name.data(), name.size());
  return name;
}

bool Graph::is_loader_class(Address klass) {
  for (int depth = 0; klass != 0 && depth < kDeepestInheritance; ++depth) {
    if (name_of(klass) == "java/lang/ClassLoader") return true;
    klass = memory_.get(klass + class_super_);
  }
  return false;
}

Address Graph::loader_class(Address data) {
  if (is_jdk8_) return class_of(loader_object(data));
  // _class_loader_klass is not exported. It follows _next, from JDK 21 after a link that live data leave
  // null.
  const Address first = memory_.get(data + data_next_ + kWordBytes);
  return first != 0 ? first : memory_.get(data + data_next_ + 2 * kWordBytes);
}

Address Graph::loader_object(Address data) const {
  if (!can_read_objects_) return 0;
  const Address field = os::read_memory<Address>(data + data_loader_).value_or(0);
  return is_jdk8_ ? field : os::read_memory<Address>(field).value_or(0);
}

Address Graph::parent_of(Address loader) const {
  if (loader == 0 || loader_parent_ == 0) return 0;
  if (!object_packing_) return os::read_memory<Address>(loader + loader_parent_).value_or(0);
  return object_packing_->unpack(os::read_memory<std::uint32_t>(loader + loader_parent_).value_or(0));
}

Address Graph::class_of(Address object) const {
  if (!class_packing_) return os::read_memory<Address>(object + kWordBytes).value_or(0);
  return class_packing_->unpack(has_compact_headers_
                                    ? os::read_memory<Address>(object).value_or(0) >> kCompactClassShift
                                    : os::read_memory<std::uint32_t>(object + kWordBytes).value_or(0));
}

}  // namespace memstat::hotspot::classes
