#include "shim/hotspot/heap/tracer.hpp"

#include <algorithm>

namespace memstat::hotspot::heap {
namespace {

// Above the first length the walk goes depth first, which shortens the queue. Above the second, paths are
// lost.
constexpr std::size_t kWidestLevel = 1 << 16;
constexpr std::size_t kLongestQueue = 1 << 18;
constexpr std::uint32_t kElementsAtOnce = 512;
constexpr std::uint32_t kPrefetchedElements = 8;

}  // namespace

Tracer::Tracer(Heap& heap, os::Deadline& deadline)
    : heap_(heap), deadline_(deadline), marked_(heap.objects.spacing_bits()) {}

void Tracer::push(const Item& item) {
  if (queue_.size() < kLongestQueue) return queue_.push_back(item);
  overflow_.insert(item.object);
}

void Tracer::add_marked(Address object, PathId path) {
  ++objects_;
  push({object, path, 0});
}

// A cleaner's list reaches the address whether or not the owner is alive, so the owner decides.
PathId Tracer::path_of_cleanup(Address cleanup, const Class& type) {
  const Address owner = heap_.objects.load_referent(cleanup + type.referent.offset);
  if (owner == 0 || !marked_.contains(owner)) return kAwaitingPath;
  const Address klass = heap_.classes.of(owner).klass;
  if (const PathId* known = cleaner_roots_.find(klass)) return *known;
  return cleaner_roots_.insert(
      klass,
      heap_.paths.named_root(RootKind::cleaner, "the cleaner of a live " + heap_.metadata.name_of(klass)));
}

// Java2D's Disposer and others keep the address beside the reference, as its value in a map.
Address Tracer::cleanup_key_of(Address entry, const Class& type) {
  const Address key = type.key_offset == 0 ? 0 : heap_.objects.load(entry + type.key_offset);
  return key != 0 && heap_.classes.of(key).role == Role::cleanup ? key : 0;
}

// `path` is given the object's class, and is called only where the object will be visited.
template <typename Path>
void Tracer::reach(Address object, Address from, bool is_awaiting, const Path& path) {
  if (object == 0 || marked_.contains(object)) return;
  const Class& type = heap_.classes.of(object);
  if (type.role == Role::cleanup && stage_ == Stage::cleanups) {
    mark(object);
    add_marked(object, path_of_cleanup(object, type));
  } else if (type.role == Role::cleanup && stage_ < Stage::cleanups &&
             (from == 0 || heap_.objects.load_referent(object + type.referent.offset) != from)) {
    cleanups_.insert(object);
  } else if (is_awaiting && stage_ != Stage::awaiting) {
    // A strong path may yet turn up.
    if (!type.is_leaf) awaiting_.insert(object);
  } else {
    mark(object);
    ++objects_;
    if (!type.is_leaf) push({object, path(type), 0});
  }
}

void Tracer::add_root(Address object, PathId path) {
  reach(object, 0, false, [&](const Class&) { return path; });
}

void Tracer::add_static_fields(Address mirror) {
  const Address klass = heap_.metadata.klass_of_mirror(mirror);
  if (klass == 0 || !searched_mirrors_.insert(mirror) ||
      heap_.metadata.shape_of(klass).kind != Shape::Kind::instance)
    return;
  for (const DeclaredField& field : heap_.metadata.fields_of(klass)) {
    if (!field.is_static) continue;
    const auto root = [&] { return heap_.paths.static_root({klass, field.name}); };
    if (field.type == 'J')
      heap_.addresses.test(os::load<Address>(mirror + field.offset), klass, Evidence::field, root);
    if (field.type != 'L') continue;
    const Address object = heap_.objects.load(mirror + field.offset);
    if (object != 0 && heap_.classes.of(object).role == Role::thread_local_variable &&
        thread_locals_.find(object) == nullptr) {
      thread_locals_.insert(object, root());
    }
    reach(object, 0, false, [&](const Class&) { return root(); });
  }
}

void Tracer::visit_array(const Item& item, const Class& type) {
  const std::uint32_t length = heap_.objects.length_of(item.object);
  const std::uint32_t end = std::min(length, item.done + kElementsAtOnce);
  if (end < length) queue_.push_front({item.object, item.path, end});
  deadline_.has_passed_after(end - item.done);
  const Address elements = item.object + type.shape.bytes;
  const std::size_t stride = heap_.objects.reference_bytes();
  for (std::size_t index = item.done; index < end; ++index) {
    if (type.shape.kind == Shape::Kind::longs) {
      heap_.addresses.test(os::load<Address>(elements + index * sizeof(Address)), type.klass,
                           Evidence::element, [&] { return item.path; });
      continue;
    }
    if (index + kPrefetchedElements < length)
      heap_.objects.prefetch(elements + (index + kPrefetchedElements) * stride);
    reach(heap_.objects.load(elements + index * stride), item.object, item.path == kAwaitingPath,
          [&](const Class&) { return item.path; });
  }
}

void Tracer::visit_referent(Address referent, const Class& type, PathId path) {
  if (referent == 0 || marked_.contains(referent)) return;
  const bool is_awaiting = type.role != Role::soft_reference || path == kAwaitingPath;
  path = is_awaiting ? kAwaitingPath : heap_.paths.through_field(path, type, type.referent);
  if (!is_awaiting && stage_ == Stage::strong && soft_.size() < kWidestLevel)
    return soft_.push_back({referent, path, 0});
  reach(referent, 0, is_awaiting, [&](const Class&) { return path; });
}

// JVMTI has given the references in these frames as roots, but not the longs.
void Tracer::visit_stack_chunk(Address chunk, const Class& type, PathId path) {
  const std::int32_t top = heap_.classes.integer(chunk, "sp");
  const std::int32_t bottom =
      std::min(heap_.classes.integer(chunk, "bottom"), heap_.classes.integer(chunk, "size"));
  if (top < 0 || top >= bottom) return;
  if (path != kAwaitingPath && heap_.classes.reference(chunk, "parent") == 0) ++parked_stacks_;
  for (std::int32_t word = top; word < bottom; ++word) {
    heap_.addresses.test(os::load<Address>(chunk + type.shape.bytes + word * sizeof(Address)), type.klass,
                         Evidence::inner, [&] { return path; });
  }
}

void Tracer::visit_instance(Address object, const Class& type, PathId path) {
  const bool is_awaiting = path == kAwaitingPath;
  for (const std::uint32_t offset : type.long_offsets) {
    heap_.addresses.test(os::load<Address>(object + offset), type.klass,
                         type.role == Role::boxed_long ? Evidence::element : Evidence::field,
                         [&] { return path; });
  }
  if (type.pool_rules != 0 && !is_awaiting) heap_.pools.count(object, type, path);
  if (type.role == Role::stack_chunk) visit_stack_chunk(object, type, path);

  const PathId* variable = nullptr;
  if (type.referent.offset != 0) {
    const Address referent = heap_.objects.load_referent(object + type.referent.offset);
    if (type.role == Role::thread_local_entry && referent != 0) variable = thread_locals_.find(referent);
    visit_referent(referent, type, path);
  }
  // What is pushed last is visited first when the queue is long. So a list's next node goes in before its
  // element, or the elements would pile up.
  const std::size_t first = queue_.size();
  const bool value_waits = stage_ < Stage::cleanups && cleanup_key_of(object, type) != 0;
  if (value_waits) cleanup_entries_.insert(object);
  for (const ReferenceField& field : type.references) {
    const Address child = heap_.objects.load(object + field.offset);
    if (value_waits && child != 0 && heap_.classes.of(child).key_offset == 0) continue;
    bool is_next_node = false;
    reach(child, object, is_awaiting, [&](const Class& target) {
      is_next_node = &target == &type;
      if (variable != nullptr) return heap_.paths.through_thread_local(path, *variable);
      return is_next_node ? path : heap_.paths.through_field(path, type, field);
    });
    if (is_next_node && queue_.size() > first + 1) std::swap(queue_[first], queue_.back());
  }
}

void Tracer::drain_queue() {
  while (!queue_.empty() && !deadline_.has_passed_after(1)) {
    const bool is_wide = queue_.size() > kWidestLevel;
    const Item item = is_wide ? queue_.back() : queue_.front();
    is_wide ? queue_.pop_back() : queue_.pop_front();
    const Class& type = heap_.classes.of(item.object);
    if (type.shape.kind != Shape::Kind::instance) {
      visit_array(item, type);
      continue;
    }
    // For a class that was loaded after the list of roots was made.
    if (type.role == Role::mirror && item.path != kAwaitingPath) add_static_fields(item.object);
    visit_instance(item.object, type, item.path);
  }
}

void Tracer::trace() {
  drain_queue();
  overflow_.drain([&](Address object) {
    queue_.push_back({object, stage_ == Stage::awaiting ? kAwaitingPath : kUnknownPath, 0});
    drain_queue();
    queue_.clear();
  });
}

void Tracer::trace_the_rest() {
  stage_ = Stage::soft;
  for (const Item& item : std::exchange(soft_, {})) {
    add_root(item.object, item.path);
  }
  trace();
  const auto trace_each = [&](ObjectSet& objects) {
    objects.drain([&](Address object) {
      if (deadline_.was_missed()) return;
      reach(object, 0, true, [](const Class&) { return kAwaitingPath; });
      trace();
    });
  };
  stage_ = Stage::cleanups;
  cleanup_entries_.drain([&](Address entry) {
    if (deadline_.was_missed()) return;
    const Class& type = heap_.classes.of(entry);
    const Address key = cleanup_key_of(entry, type);
    visit_instance(entry, type, path_of_cleanup(key, heap_.classes.of(key)));
    trace();
  });
  trace_each(cleanups_);
  stage_ = Stage::awaiting;
  trace_each(awaiting_);
}

}  // namespace memstat::hotspot::heap
