#include "shim/hotspot/heap/walk.hpp"

#include <algorithm>
#include <ranges>

#include "shim/hotspot/heap/tracer.hpp"
#include "shim/os/text.hpp"

namespace memstat::hotspot::heap {
namespace {

constexpr std::uint32_t kLongestName = 64;

// Decides the order of the roots, and so which of several paths an object gets.
class Walk {
 public:
  Walk(Heap& heap, Tracer& tracer, const Roots& roots) : heap_(heap), tracer_(tracer), roots_(roots.all) {}

  void run() {
    // The addresses came from a private structure, so the first use of one must not be able to fault.
    if (!os::read_memory<Address>(roots_.front().object)) throw UnknownLayout();
    set_aside_classes_and_threads();
    // A field of the application's says most, however long the way from it.
    add_static_fields(application_classes_);
    tracer_.trace();
    add_threads();
    add_static_fields(jdk_classes_);
    add_roots(Root::Kind::jni_global, RootKind::jni_reference, "a JNI global reference");
    add_local_variables();
    tracer_.trace();
    add_roots(Root::Kind::other, RootKind::jvm, "the JVM");
    const PathId classes = heap_.paths.named_root(RootKind::jvm, "a loaded class");
    for (const std::vector<Address>* mirrors : {&application_classes_, &jdk_classes_}) {
      for (const Address mirror : *mirrors) {
        tracer_.add_marked(mirror, classes);
        if (const Address handle = heap_.metadata.constants_handle_of(heap_.metadata.klass_of_mirror(mirror)))
          tracer_.add_root(heap_.objects.load_handle(handle), classes);
      }
    }
    tracer_.trace();
    tracer_.trace_the_rest();
  }

 private:
  Address object_of(const Root& root) const { return heap_.objects.moved(root.object); }

  void set_aside_classes_and_threads() {
    // JVMTI lists the newest classes first, and a program is loaded before its libraries.
    for (const Root& root : std::views::reverse(roots_)) {
      const Address object = object_of(root);
      if (root.kind == Root::Kind::thread) {
        tracer_.mark(object);
      } else if (heap_.classes.of(object).role == Role::mirror && tracer_.mark(object)) {
        const Address klass = heap_.metadata.klass_of_mirror(object);
        const bool is_jdks =
            klass == 0 || os::starts_with_any(heap_.metadata.name_of(klass), {"java.", "jdk.", "sun.", "["});
        (is_jdks ? jdk_classes_ : application_classes_).push_back(object);
      }
    }
  }

  void add_static_fields(const std::vector<Address>& mirrors) {
    for (const Address mirror : mirrors) {
      tracer_.add_static_fields(mirror);
    }
  }

  void add_roots(Root::Kind kind, RootKind shown_as, const std::string& text) {
    const PathId path = heap_.paths.named_root(shown_as, text);
    for (const Root& root : roots_) {
      if (root.kind == kind) tracer_.add_root(object_of(root), path);
    }
  }

  // Threads whose names differ only in their numbers share a root.
  PathId root_for_thread(Address thread) {
    const Address name = heap_.classes.reference(thread, "name");
    // Early builds of JDK 8 have the array itself, and all have two bytes a letter.
    const bool is_string = name != 0 && heap_.classes.of(name).shape.kind == Shape::Kind::instance;
    const Address letters = is_string ? heap_.classes.reference(name, "value") : name;
    const Address coder = is_string ? heap_.classes.field(name, "coder") : 0;
    const bool is_wide = coder == 0 || os::load<std::uint8_t>(coder) != 0;
    std::string text;
    if (letters != 0) {
      const Address first = letters + heap_.classes.of(letters).shape.bytes;
      const std::uint32_t length = heap_.objects.length_of(letters) / (coder != 0 && is_wide ? 2 : 1);
      for (std::size_t index = 0; index < std::min(length, kLongestName); ++index) {
        append_utf8(text, is_wide ? os::load<std::uint16_t>(first + 2 * index)
                                  : os::load<std::uint8_t>(first + index));
      }
    }
    return heap_.paths.named_root(RootKind::thread, name_of_threads(text));
  }

  static void append_utf8(std::string& text, std::uint32_t unit) {
    if (unit >= 0x800) text += static_cast<char>(0xe0 | unit >> 12);
    if (unit >= 0x80) text += static_cast<char>(unit >= 0x800 ? 0x80 | (unit >> 6 & 0x3f) : 0xc0 | unit >> 6);
    text += static_cast<char>(unit >= 0x80 ? 0x80 | (unit & 0x3f) : unit);
  }

  void add_threads() {
    for (const Root& root : roots_) {
      if (root.kind == Root::Kind::thread)
        tracer_.add_marked(object_of(root), root_for_thread(object_of(root)));
    }
  }

  void add_local_variables() {
    // A virtual thread's frames come after a root of another kind.
    const PathId virtual_thread = heap_.paths.named_root(RootKind::thread, "a virtual thread");
    PathId thread = virtual_thread;
    for (const Root& root : roots_) {
      if (root.kind != Root::Kind::local) {
        thread = root.kind == Root::Kind::thread ? root_for_thread(object_of(root)) : virtual_thread;
        continue;
      }
      const std::optional<Member> method = heap_.metadata.method_of(root.method);
      tracer_.add_root(object_of(root), method ? heap_.paths.through_method(thread, *method) : thread);
    }
  }

  Heap& heap_;
  Tracer& tracer_;
  std::span<const Root> roots_;
  std::vector<Address> application_classes_;
  std::vector<Address> jdk_classes_;
};

}  // namespace

std::string name_of_threads(std::string_view name) {
  std::string text = "thread ";
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (!os::is_digit(name[at])) {
      text += name[at];
    } else if (at == 0 || !os::is_digit(name[at - 1])) {
      text += '*';
    }
  }
  return text;
}

Findings walk(const Objects& objects, const Roots& roots, Targets& targets, os::Deadline& deadline) {
  Findings findings;
  try {
    Heap heap(objects, targets);
    Tracer tracer(heap, deadline);
    Walk(heap, tracer, roots).run();
    findings = {heap.addresses.describe(), heap.pools.describe(heap.paths), tracer.objects()};
    if (tracer.parked_stacks() > roots.virtual_threads)
      findings.problem = "the stacks of virtual threads that the JDK does not track cannot be read";
  } catch (const UnknownLayout& error) {
    findings.problem = error.what();
  }
  return findings;
}

}  // namespace memstat::hotspot::heap
