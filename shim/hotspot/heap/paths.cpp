#include "shim/hotspot/heap/paths.hpp"

#include <algorithm>

namespace memstat::hotspot::heap {
namespace {

// These keep the tree under 7 MB.
constexpr std::size_t kMostBranches = (1 << 17) - 1;
constexpr int kDeepestPath = 20;

}  // namespace

Paths::Paths(Metadata& metadata) : metadata_(metadata), steps_(1) {
  nodes_ = {{kAwaitingPath, kAwaitingPath, 0, 0}, {kUnknownPath, kUnknownPath, 0, 0}};
}

std::uint32_t Paths::add_step(const Step& step) {
  steps_.push_back(step);
  return steps_.size() - 1;
}

std::uint32_t Paths::step_for(Member member, StepKind kind) {
  std::uint32_t& step = member_steps_[{member.klass, member.name}];
  if (step == 0) step = add_step({member, kind});
  return step;
}

PathId Paths::add_root(const Step& step) {
  const auto id = static_cast<PathId>(nodes_.size());
  nodes_.push_back({id, id, add_step(step), 0});
  return id;
}

PathId Paths::static_root(Member field) {
  return add_root({field, StepKind::field, RootKind::static_field});
}

PathId Paths::named_root(RootKind kind, const std::string& text) {
  PathId& root = named_roots_[text];
  if (root == 0) {
    root = add_root({{0, texts_.size()}, StepKind::text, kind});
    texts_.push_back(text);
  }
  return root;
}

// A step that the path has taken before leads back to that node, which folds lists and trees.
PathId Paths::add_node(PathId path, std::uint32_t step) {
  int depth = 0;
  for (PathId above = path; above != nodes_[above].root; above = nodes_[above].parent, ++depth) {
    if (nodes_[above].step == step) return above;
  }
  if (depth == kDeepestPath) return path | kCutShort;
  nodes_.push_back({path, nodes_[path].root, step, 0});
  return nodes_.size() - 1;
}

PathId Paths::follow(PathId path, std::uint32_t step) {
  const std::uint64_t key = std::uint64_t{path} << 32 | step;
  const PathId* known = children_.find(key);
  if (known == nullptr && children_.size() == kMostBranches) return path | kCutShort;
  const PathId next = known != nullptr ? *known : children_.insert(key, add_node(path, step));
  if ((next & kCutShort) == 0) ++nodes_[next].objects;
  return next;
}

PathId Paths::through_field(PathId path, const Class& owner, const ReferenceField& field) {
  if (path <= kUnknownPath || (path & kCutShort) != 0) return path;
  if (field.is_in_collection && steps_[nodes_[path].step].kind == StepKind::collection) return path;
  const ReferenceField& shown = field.is_in_collection && owner.contents.name != 0 ? owner.contents : field;
  if (shown.step == 0)
    shown.step = add_step(
        {{owner.klass, shown.name}, shown.is_in_collection ? StepKind::collection : StepKind::field});
  return follow(path, shown.step);
}

PathId Paths::through_method(PathId thread, Member method) {
  return follow(thread, step_for(method, StepKind::method));
}

PathId Paths::through_thread_local(PathId path, PathId static_field) {
  const PathId root = root_of(path);
  if (steps_[nodes_[root].step].root != RootKind::thread) return path;
  return follow(root, step_for(steps_[nodes_[static_field].step].member, StepKind::thread_local_variable));
}

std::string Paths::text_of(const Step& step) {
  if (step.kind == StepKind::text) return texts_[step.member.name];
  return metadata_.name_of(step.member.klass) + "." + metadata_.text_of(step.member.name) +
         (step.kind == StepKind::method ? "()" : "");
}

Holder Paths::describe(PathId path, Address holder_klass, Count objects) {
  Holder holder{.state = path == kAwaitingPath ? BlockState::awaiting_gc : BlockState::held,
                .holder = metadata_.name_of(holder_klass)};
  if (path <= kUnknownPath) return holder;
  if ((path & kCutShort) != 0) {
    holder.path = {"..."};
    holder.entries = {0};
  }
  holder.root = steps_[nodes_[root_of(path)].step].root;
  for (PathId at = path & ~kCutShort;; at = nodes_[at].parent) {
    const Step& step = steps_[nodes_[at].step];
    holder.path.push_back(text_of(step));
    holder.entries.push_back(step.kind == StepKind::collection ? objects : 0);
    if (step.kind == StepKind::thread_local_variable) holder.root = RootKind::thread_local_variable;
    objects = nodes_[at].objects;
    if (at == nodes_[at].root) break;
  }
  std::ranges::reverse(holder.path);
  std::ranges::reverse(holder.entries);
  return holder;
}

}  // namespace memstat::hotspot::heap
