#include "shim/hotspot/java/stacks.hpp"

#include "shim/hotspot/java/walker.hpp"

namespace memstat::hotspot::java {
namespace {

// As Walker::effort. A method's names and lines lie far apart in memory.
constexpr int kEffortOfNames = 3;
// What each of the two further stages may add.
constexpr std::size_t kFramesInStage = 24;
constexpr std::size_t kMostFrames = kWholeFrames + 2 * kFramesInStage;

class StackText {
 public:
  StackText(const Layout& layout, InternTable& texts, std::size_t whole_frames)
      : layout_(layout), texts_(texts), whole_frames_(whole_frames) {}

  // False once nothing more can be added.
  bool add(Place place) {
    const std::string_view type = layout_.names.class_name(place.method);
    if (type.empty() || types_.size == whole_frames_ + 2 * kFramesInStage) {
      has_gap_ = true;
      return false;
    }
    if (is_hidden(type)) return true;
    if (!is_wanted(type)) return has_gap_ = true;
    close_gap();
    types_.add(type);
    frames_.add(texts_.keep(describe(layout_, place).view()));
    return true;
  }

  Interned* finish() {
    if (frames_.size != 0) close_gap();
    return std::ranges::count(frames_.all(), nullptr) == 0 ? texts_.keep_items(frames_.all()) : nullptr;
  }

 private:
  static std::string_view package_of(std::string_view type) { return type.substr(0, type.rfind('/') + 1); }

  bool is_wanted(std::string_view type) const {
    if (types_.size < whole_frames_) return true;
    const bool by_class = types_.size < whole_frames_ + kFramesInStage;
    return std::ranges::none_of(types_.all(), [&](std::string_view seen) {
      return by_class ? seen == type : package_of(seen) == package_of(type);
    });
  }

  void close_gap() {
    if (std::exchange(has_gap_, false)) frames_.add(texts_.keep("..."));
  }

  const Layout& layout_;
  InternTable& texts_;
  std::size_t whole_frames_;
  bool has_gap_ = false;
  BoundedList<std::string_view, kMostFrames> types_;
  BoundedList<Interned*, kMostFrames + 2 * kFramesInStage + 1> frames_;
};

}  // namespace

// Once a class is unloaded or redefined, other methods and code take its addresses. So a compiled frame goes
// by the number of its compilation, and any other by its names.
Trace trace_stack(const Layout& layout) {
  Trace trace;
  Walker walker(layout);
  for (bool is_first = true; const std::optional<JavaFrame> frame = walker.next(); is_first = false) {
    if (frame->blob != 0) {
      trace.hash.add(frame->pc).add(checked<unsigned>(frame->blob + layout.nmethod_id));
      continue;
    }
    const os::Address method = frame->place.method;
    trace.hash.add(layout.names.class_name(method)).add(layout.names.name(method));
    trace.hash.add(line_of(layout, frame->place));
    trace.effort += kEffortOfNames;
    if (is_first) trace.is_in_native_method = is_native(layout, method);
  }
  trace.effort += walker.effort();
  return trace;
}

Interned* name_stack(const Layout& layout, InternTable& texts, std::size_t whole_frames) {
  StackText text(layout, texts, whole_frames);
  Walker walker(layout);
  while (const std::optional<JavaFrame> frame = walker.next()) {
    if (frame->blob == 0) {
      if (!text.add(frame->place)) break;
      continue;
    }
    Scopes scopes(layout, frame->blob, frame->pc);
    while (const std::optional<Place> place = scopes.next()) {
      if (!text.add(*place)) return text.finish();
    }
  }
  return text.finish();
}

}  // namespace memstat::hotspot::java
