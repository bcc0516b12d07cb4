// Follows references from object to object, breadth first so that paths are short, and marks each once.
#pragma once

#include <deque>

#include "shim/hotspot/heap/address_finder.hpp"
#include "shim/hotspot/heap/buffer_pools.hpp"
#include "shim/os/deadline.hpp"

namespace memstat::hotspot::heap {

// The parts of one walk. Calls to them throw UnknownLayout.
struct Heap {
  Heap(const Objects& layout, Targets& targets) : objects(layout), addresses(targets, paths) {}

  const Objects& objects;
  Metadata metadata;
  Classes classes{objects, metadata};
  Paths paths{metadata};
  AddressFinder addresses;
  BufferPools pools{classes, metadata};
};

class Tracer {
 public:
  Tracer(Heap& heap, os::Deadline& deadline);

  // Keeps paths from leading through an object that will be a root. False where it was marked already.
  bool mark(Address object) { return marked_.insert(object); }
  // For an object that has been marked.
  void add_marked(Address object, PathId path);
  void add_root(Address object, PathId path);
  void add_static_fields(Address mirror);

  // Follows strong references from what has been added.
  void trace();
  // After all roots: soft references, then cleaners of live objects, and last what awaits a collection.
  void trace_the_rest();

  Count objects() const { return objects_; }
  // How many stacks of virtual threads were met.
  std::size_t parked_stacks() const { return parked_stacks_; }

 private:
  enum class Stage { strong, soft, cleanups, awaiting };

  struct Item {
    Address object;
    PathId path;
    // How many elements of an array are done.
    std::uint32_t done;
  };

  template <typename Path>
  void reach(Address object, Address from, bool is_awaiting, const Path& path);
  void push(const Item& item);
  void drain_queue();
  PathId path_of_cleanup(Address cleanup, const Class& type);
  Address cleanup_key_of(Address entry, const Class& type);
  void visit_array(const Item& item, const Class& type);
  void visit_instance(Address object, const Class& type, PathId path);
  void visit_referent(Address referent, const Class& type, PathId path);
  void visit_stack_chunk(Address chunk, const Class& type, PathId path);

  Heap& heap_;
  os::Deadline& deadline_;
  Stage stage_ = Stage::strong;
  std::deque<Item> queue_;
  ObjectSet marked_;
  ObjectSet searched_mirrors_;
  // Marked, but there was no room in the queue.
  ObjectSet overflow_;
  // These three wait for their stages, and are not marked.
  std::vector<Item> soft_;
  ObjectSet cleanups_;
  ObjectSet awaiting_;
  // Entries of maps whose keys are cleanups. They are marked, but their values wait.
  ObjectSet cleanup_entries_;
  // For each ThreadLocal in a static field, that field.
  FlatMap<PathId> thread_locals_;
  // For each class, the root that stands for the cleaners of its live objects.
  FlatMap<PathId> cleaner_roots_;
  Count objects_ = 0;
  std::size_t parked_stacks_ = 0;
};

}  // namespace memstat::hotspot::heap
