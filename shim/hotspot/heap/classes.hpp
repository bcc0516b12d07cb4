// What a heap walk needs to know of each class that it meets.
#pragma once

#include <deque>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "shim/hotspot/heap/metadata.hpp"
#include "shim/hotspot/heap/objects.hpp"
#include "shim/hotspot/heap/tables.hpp"

namespace memstat::hotspot::heap {

// A subclass has its parent's.
enum class Role : std::uint8_t {
  plain,
  // A java.lang.Class, which also holds the static fields.
  mirror,
  boxed_long,
  soft_reference,
  weak_reference,
  // A reference whose work is to free something once its referent has died.
  cleanup,
  thread_local_variable,
  thread_local_entry,
  // A parked virtual thread's frames.
  stack_chunk,
};

struct ReferenceField {
  Address name;
  std::uint32_t offset;
  // A collection, or one of its nodes, declares it.
  bool is_in_collection = false;
  // Its number among the paths' steps, once it has been one.
  mutable std::uint32_t step = 0;
};

struct Class {
  Address klass = 0;
  Shape shape;
  Role role = Role::plain;
  // What all of a collection's fields are shown as, such as "table": its two ends are not two paths.
  ReferenceField contents{};
  // It can lead to no address.
  bool is_leaf = false;
  // The rows of the buffer pools' table that are about it, a bit for each.
  std::uint16_t pool_rules = 0;
  // 0 unless it is a map's entry.
  std::uint32_t key_offset = 0;
  // Its offset is 0 unless this is a Reference.
  ReferenceField referent{};
  // With the inherited ones, and without the referent.
  std::vector<ReferenceField> references;
  std::vector<std::uint32_t> long_offsets;
};

// Its calls throw UnknownLayout.
class Classes {
 public:
  Classes(const Objects& objects, Metadata& metadata) : objects_(objects), metadata_(metadata) {}

  const Class& of(Address object) {
    if (!objects_.is_in_heap(object)) throw UnknownLayout();
    return at(objects_.klass_of(object));
  }

  // Where an object has the field of that name, or 0. The name must outlive this.
  Address field(Address object, std::string_view name);
  // The value of such a field. 0 where there is none.
  Address reference(Address object, std::string_view name);
  std::int32_t integer(Address object, std::string_view name);

 private:
  const Class& at(Address klass) {
    const Class* const* known = by_klass_.find(klass);
    return known != nullptr ? **known : add(klass);
  }
  const Class& add(Address klass);
  void add_fields(Class& type, std::string_view name);

  const Objects& objects_;
  Metadata& metadata_;
  std::deque<Class> classes_;
  FlatMap<const Class*> by_klass_;
  std::map<std::pair<Address, std::string_view>, std::uint32_t> named_offsets_;
  int depth_ = 0;
};

}  // namespace memstat::hotspot::heap
