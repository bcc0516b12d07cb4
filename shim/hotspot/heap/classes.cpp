#include "shim/hotspot/heap/classes.hpp"

#include <algorithm>

#include "shim/hotspot/heap/buffer_pools.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot::heap {
namespace {

// Each level takes a frame of the JVM thread's stack.
constexpr int kDeepestHierarchy = 256;

constexpr std::pair<std::string_view, Role> kRoles[] = {
    {"java.lang.Class", Role::mirror},
    {"java.lang.Long", Role::boxed_long},
    {"java.lang.ref.SoftReference", Role::soft_reference},
    {"java.lang.ref.WeakReference", Role::weak_reference},
    {"java.lang.ref.PhantomReference", Role::cleanup},
    {"java.lang.ref.FinalReference", Role::cleanup},
    {"java.lang.ThreadLocal", Role::thread_local_variable},
    {"java.lang.ThreadLocal$ThreadLocalMap$Entry", Role::thread_local_entry},
    {"jdk.internal.vm.StackChunk", Role::stack_chunk},
};

// The JDK's collections, and the classes nested in them. Other libraries' mostly end in an array, which is
// never a step of its own.
bool is_collection(std::string_view name) {
  if (name.starts_with("java.lang.ThreadLocal$")) return true;
  const std::string_view package = name.substr(0, name.rfind('.'));
  if (package != "java.util" && package != "java.util.concurrent") return false;
  const std::string_view outer = name.substr(0, name.find('$'));
  return std::ranges::any_of(std::array{"Map", "Set", "List", "Queue", "Deque", "Vector", "Stack",
                                        "Hashtable", "Collections", "KeyValueHolder"},
                             [&](std::string_view ending) { return outer.ends_with(ending); });
}

// Their longs point to HotSpot's own structures, or to nothing.
bool has_only_idle_longs(std::string_view name) {
  return name == "java.lang.Thread" || name == "java.lang.ref.SoftReference" ||
         name.starts_with("java.lang.invoke.");
}

}  // namespace

void Classes::add_fields(Class& type, std::string_view name) {
  const bool in_collection = is_collection(name);
  for (const DeclaredField& field : metadata_.fields_of(type.klass)) {
    if (field.is_static || (field.type != 'L' && field.type != 'J')) continue;
    // An abstract class has its size too, and it is what keeps a wrong offset inside the object.
    if (field.offset < sizeof(Address) || field.offset >= type.shape.bytes) throw UnknownLayout();
    const bool is_reference = name == "java.lang.ref.Reference";
    const std::string field_name = is_reference || in_collection ? metadata_.text_of(field.name) : "";
    if (field.type == 'L' && field_name == "key") type.key_offset = field.offset;
    if (field.type == 'J') {
      if (!has_only_idle_longs(name)) type.long_offsets.push_back(field.offset);
    } else if (is_reference && field_name == "referent") {
      type.referent = {field.name, field.offset};
    } else if (!is_reference || field_name != "discovered") {
      type.references.push_back({field.name, field.offset, in_collection});
      const bool is_view = os::starts_with_any(field_name, {"keySet", "values", "entrySet", "comparator"});
      if (in_collection && !is_view && type.contents.name == 0) type.contents = type.references.back();
    }
  }
}

const Class& Classes::add(Address klass) {
  if (++depth_ > kDeepestHierarchy) throw UnknownLayout();
  const Shape shape = metadata_.shape_of(klass);
  const Address super = shape.kind == Shape::Kind::instance ? metadata_.super_of(klass) : 0;
  Class type = super == 0 ? Class() : at(super);
  --depth_;
  type.klass = klass;
  type.shape = shape;
  type.is_leaf = shape.kind == Shape::Kind::other_array;
  if (shape.kind == Shape::Kind::instance) {
    const std::string name = metadata_.name_of(klass);
    for (ReferenceField& inherited : type.references) {
      inherited.step = 0;
    }
    type.referent.step = type.contents.step = 0;
    add_fields(type, name);
    for (const auto& [known, role] : kRoles) {
      if (name == known) type.role = role;
    }
    if (type.role == Role::weak_reference && !type.long_offsets.empty()) type.role = Role::cleanup;
    type.pool_rules |= pool_rules_for(name);
    type.is_leaf = name == "java.lang.String" || (type.references.empty() && type.long_offsets.empty());
  }
  return *by_klass_.insert(klass, &classes_.emplace_back(std::move(type)));
}

Address Classes::field(Address object, std::string_view name) {
  const Address klass = of(object).klass;
  const auto [entry, is_new] = named_offsets_.try_emplace({klass, name}, 0);
  if (is_new && of(object).shape.kind == Shape::Kind::instance) {
    // The topmost wins: a Thread's subclass may have a name of its own.
    for (Address owner = klass; owner != 0; owner = metadata_.super_of(owner)) {
      for (const DeclaredField& declared : metadata_.fields_of(owner)) {
        if (!declared.is_static && metadata_.text_of(declared.name) == name) entry->second = declared.offset;
      }
    }
  }
  return entry->second == 0 ? 0 : object + entry->second;
}

Address Classes::reference(Address object, std::string_view name) {
  const Address slot = object == 0 ? 0 : field(object, name);
  const auto is_slot = [&](const ReferenceField& each) { return object + each.offset == slot; };
  return slot != 0 && std::ranges::any_of(of(object).references, is_slot) ? objects_.load(slot) : 0;
}

std::int32_t Classes::integer(Address object, std::string_view name) {
  const Address slot = field(object, name);
  return slot == 0 ? 0 : os::load<std::int32_t>(slot);
}

}  // namespace memstat::hotspot::heap
