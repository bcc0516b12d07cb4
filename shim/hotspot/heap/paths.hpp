// The ways from the roots into the heap, as a tree of fields. All objects that are reached through the same
// fields share a path, so the tree's size depends on the program and not on its data.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "report/holders.hpp"
#include "shim/hotspot/heap/classes.hpp"

namespace memstat::hotspot::heap {

using PathId = std::uint32_t;
// For objects that only a collection's work still leads to, and for those whose way is not known.
inline constexpr PathId kAwaitingPath = 0;
inline constexpr PathId kUnknownPath = 1;

class Paths {
 public:
  explicit Paths(Metadata& metadata);

  PathId static_root(Member field);
  // The same text gives the same root.
  PathId named_root(RootKind kind, const std::string& text);

  PathId through_field(PathId path, const Class& owner, const ReferenceField& field);
  PathId through_method(PathId thread, Member method);
  // From the thread that `path` starts at, through the ThreadLocal that a static field holds.
  PathId through_thread_local(PathId path, PathId static_field);

  PathId root_of(PathId path) const { return nodes_[path & ~kCutShort].root; }
  // Its root, and a mark that steps are missing.
  PathId cut_to_root(PathId path) const { return path <= kUnknownPath ? path : root_of(path) | kCutShort; }
  // Fills in all but the figures. `objects` is how many of the holder's class are at the path's end.
  Holder describe(PathId path, Address holder_klass, Count objects);

 private:
  // Set where the tree was full, and the path goes on beyond its node.
  static constexpr PathId kCutShort = PathId{1} << 31;

  enum class StepKind : std::uint8_t { field, collection, method, thread_local_variable, text };
  struct Step {
    // For text, `name` is an index into texts_.
    Member member;
    StepKind kind = StepKind::field;
    RootKind root = RootKind::unknown;
  };
  struct Node {
    PathId parent;
    PathId root;
    std::uint32_t step;
    // How many objects were reached by this step.
    std::uint32_t objects;
  };

  std::uint32_t add_step(const Step& step);
  std::uint32_t step_for(Member member, StepKind kind);
  PathId add_root(const Step& step);
  PathId follow(PathId path, std::uint32_t step);
  PathId add_node(PathId path, std::uint32_t step);
  std::string text_of(const Step& step);

  Metadata& metadata_;
  std::vector<Step> steps_;
  std::vector<Node> nodes_;
  std::vector<std::string> texts_;
  FlatMap<PathId> children_;
  std::map<std::string, PathId> named_roots_;
  std::map<std::pair<Address, Address>, std::uint32_t> member_steps_;
};

}  // namespace memstat::hotspot::heap
