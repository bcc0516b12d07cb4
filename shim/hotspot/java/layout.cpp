#include "shim/hotspot/java/layout.hpp"

#include "shim/hotspot/java/frame_layout.hpp"
#include "shim/hotspot/java/integers.hpp"
#include "shim/hotspot/vm_structs.hpp"
#include "shim/os/lock.hpp"

namespace memstat::hotspot::java {
namespace {

using os::Address;
using vm_structs::field_offset;
using vm_structs::Needs;
using vm_structs::static_address;
using vm_structs::type_size;

// A value that the first thread to want it looks up.
template <typename T>
class Once {
 public:
  template <typename Find>
  const T* get(Find find) {
    if (!is_settled()) {
      const os::Guard guard(os::Lock::java_layouts);
      if (!is_settled()) value_ = find();
      is_settled_.store(true, std::memory_order_release);
    }
    return value_ ? &*value_ : nullptr;
  }
  bool is_settled() const { return is_settled_.load(std::memory_order_acquire); }

 private:
  std::optional<T> value_;
  std::atomic<bool> is_settled_{false};
};

constinit Once<Layout> the_layout;
constinit Once<HeapLayout> the_heap_layout;

// The first of these types that has the field.
std::optional<std::size_t> offset_in(std::initializer_list<std::string_view> types, std::string_view field) {
  for (const std::string_view type : types) {
    if (const auto offset = field_offset(type, field)) return offset;
  }
  return std::nullopt;
}

template <typename T>
std::optional<T> either(std::optional<T> first, std::optional<T> second) {
  return first ? first : second;
}

void find_threads(Layout& layout, Needs& need) {
  layout.thread_stack_base = need(offset_in({"JavaThread", "Thread"}, "_stack_base"));
  layout.thread_os_thread = need(offset_in({"JavaThread", "Thread"}, "_osthread"));
  layout.os_thread_pthread = need(field_offset("OSThread", "_pthread_id"));
  layout.thread_anchor = need(field_offset("JavaThread", "_anchor"));
  layout.anchor_sp = need(field_offset("JavaFrameAnchor", "_last_Java_sp"));
  layout.anchor_pc = need(field_offset("JavaFrameAnchor", "_last_Java_pc"));
  layout.anchor_fp = need(field_offset("JavaFrameAnchor", "_last_Java_fp"));
  layout.call_wrapper_anchor = need(field_offset("JavaCallWrapper", "_anchor"));
}

void find_methods(Layout& layout, Needs& need) {
  layout.names = need(MethodNames::find());
  layout.const_flags =
      need(either(field_offset("ConstMethod", "_flags"), field_offset("ConstMethod", "_flags._flags")));
  layout.const_code_bytes = need(field_offset("ConstMethod", "_code_size"));
  layout.const_code = need(type_size("ConstMethod"));
  layout.method_native_function = need(type_size("Method"));
  layout.class_pool = need(field_offset("InstanceKlass", "_constants"));
  layout.source_file = need(offset_in({"ConstantPool", "InstanceKlass"}, "_source_file_name_index"));
  layout.source_file_is_in_pool = field_offset("ConstantPool", "_source_file_name_index").has_value();
}

void add_code_heap(Layout& layout, Needs& need, Address heap) {
  const std::size_t low = need(field_offset("VirtualSpace", "_low_boundary"));
  const Address memory = heap + need(field_offset("CodeHeap", "_memory"));
  const Address start = checked(memory + low);
  const Address end = checked(memory + need(field_offset("VirtualSpace", "_high_boundary")));
  layout.code_heaps.add({{start, end - start},
                         checked(heap + need(field_offset("CodeHeap", "_segmap")) + low),
                         checked<int>(heap + need(field_offset("CodeHeap", "_log2_segment_size"))) & 63});
}

void find_code_heaps(Layout& layout, Needs& need, bool is_jdk_8) {
  if (is_jdk_8) return add_code_heap(layout, need, checked(need(static_address("CodeCache", "_heap"))));
  const Address list = checked(need(static_address("CodeCache", "_heaps")));
  const Address heaps = checked(list + need(field_offset("GrowableArray<int>", "_data")));
  const std::size_t count =
      checked<unsigned>(list + need(offset_in({"GrowableArrayBase", "GenericGrowableArray"}, "_len")));
  for (std::size_t index = 0; index < std::min(count, layout.code_heaps.items.size()); ++index) {
    add_code_heap(layout, need, checked(heaps + index * sizeof(Address)));
  }
}

void find_sections(Layout& layout, Needs& need) {
  const auto field = [](std::string_view name) {
    return offset_in({"nmethod", "CompiledMethod", "CodeBlob"}, name);
  };
  const auto pointer_or_offset = [&](std::string_view pointer, std::string_view offset) {
    const auto base = field(pointer);
    return base ? Section{.base = *base} : Section{.offset = need(field(offset))};
  };
  layout.nmethod_method = need(field("_method"));
  layout.nmethod_id = need(field("_compile_id"));
  layout.nmethod_original_pc = need(field("_orig_pc_offset"));
  layout.code = pointer_or_offset("_code_begin", "_code_offset");
  layout.stubs = {.offset = need(field("_stub_offset"))};
  layout.pcs = {.offset = need(field("_scopes_pcs_offset"))};
  layout.scopes = pointer_or_offset("_scopes_data_begin", "_scopes_data_offset");

  // JDK 23 moved the scopes out of the code cache, and JDK 25 the metadata.
  const auto immutable_data = field("_immutable_data");
  if (!immutable_data) {
    layout.pcs_end = {.offset = need(field("_dependencies_offset"))};
    layout.metadata = {.offset = need(field("_metadata_offset"))};
    return;
  }
  layout.pcs.base = layout.scopes.base = *immutable_data;
  layout.pcs_end = layout.scopes;
  if (const auto mutable_data = field("_mutable_data")) {
    layout.metadata = {.base = *mutable_data, .offset = need(field("_relocation_size"))};
  } else {
    layout.metadata = {.offset = need(field("_data_offset")),
                       .short_offset = need(field("_metadata_offset"))};
  }
}

void find_code(Layout& layout, Needs& need) {
  layout.interpreter_queue = checked(need(static_address("AbstractInterpreter", "_code")));
  layout.queue_start = need(field_offset("StubQueue", "_stub_buffer"));
  layout.queue_bytes = need(field_offset("StubQueue", "_buffer_limit"));
  layout.call_stub_return = checked(need(static_address("StubRoutines", "_call_stub_return_address")));
  layout.heap_block_bytes = need(type_size("HeapBlock"));
  layout.blob_name = need(field_offset("CodeBlob", "_name"));
  layout.blob_frame_words = need(field_offset("CodeBlob", "_frame_size"));
  layout.blob_header_bytes = need(field_offset("CodeBlob", "_header_size"));
  layout.upcall_frame_data = field_offset("UpcallStub", "_frame_data_offset");
  layout.pc_record_bytes = need(type_size("PcDesc"));
  layout.pc_record_offset = need(field_offset("PcDesc", "_pc_offset"));
  layout.pc_record_scope = need(field_offset("PcDesc", "_scope_decode_offset"));
}

std::optional<Layout> find_layout() {
  Needs need;
  Layout layout{};
  // Its major version is HotSpot's own, 25.
  const bool is_jdk_8 = static_address("CodeCache", "_heap").has_value();
  const int version =
      is_jdk_8 ? 8 : checked<int>(need(static_address("Abstract_VM_Version", "_vm_major_version")));
  layout.integer_bias = version >= 20 ? 1 : 0;
  layout.bytecode_slot = is_jdk_8 ? frame_layout::kBytecodeSlotOnJdk8 : frame_layout::kBytecodeSlot;
  find_threads(layout, need);
  find_methods(layout, need);
  find_code(layout, need);
  find_code_heaps(layout, need, is_jdk_8);
  find_sections(layout, need);
  return need.all_met && layout.pc_record_bytes != 0 ? std::optional(layout) : std::nullopt;
}

// HotSpot makes its code cache and its first stubs before the interpreter.
bool has_interpreter() {
  static constinit std::atomic<Address> queue{0};
  if (queue == 0) queue = static_address("AbstractInterpreter", "_code").value_or(0);
  return checked(queue) != 0;
}

// A class of the boot loader, whose list only ever grows at its head.
Address boot_class(const Layout& layout, Needs& need, std::string_view name) {
  constexpr int kMostClasses = 1 << 20;
  const Address object =
      checked(need(static_address("vmClasses", "_klasses[static_cast<int>(vmClassID::Object_klass_knum)]")));
  const Address loader = checked(object + need(field_offset("Klass", "_class_loader_data")));
  const std::size_t next = need(field_offset("Klass", "_next_link"));
  Address type = checked(loader + need(field_offset("ClassLoaderData", "_klasses")));
  for (int count = 0; type != 0 && count < kMostClasses; ++count, type = checked(type + next)) {
    if (layout.names.name_of_class(type) == name) return type;
  }
  return 0;
}

// From the class's FieldInfoStream.
std::optional<std::size_t> java_field(const Layout& layout, Needs& need, Address type,
                                      std::string_view name) {
  // Each of these flags adds a number to the field's record.
  constexpr unsigned kInitializedGenericContended = 0b10101;
  const Address stream = checked(type + need(field_offset("InstanceKlass", "_fieldinfo_stream")));
  Integers integers(stream + need(field_offset("Array<u1>", "_data")), layout.integer_bias);
  const auto declared = static_cast<std::uint16_t>(integers.next());
  integers.skip(1);
  for (unsigned index = 0; index < declared; ++index) {
    const unsigned name_index = integers.next();
    integers.skip(1);
    const unsigned offset = integers.next();
    integers.skip(1);
    integers.skip(std::popcount(integers.next() & kInitializedGenericContended));
    if (layout.names.constant(checked(type + layout.class_pool), name_index) == name) return offset;
  }
  return std::nullopt;
}

bool is_set(std::string_view flag, bool if_absent) {
  const auto address = vm_structs::flag_address(flag);
  return address ? checked<std::uint8_t>(*address) != 0 : if_absent;
}

std::optional<HeapLayout> find_heap_layout(const Layout& layout) {
  Needs need;
  HeapLayout heap{};
  const Address thread = boot_class(layout, need, "java/lang/VirtualThread");
  const Address continuation = boot_class(layout, need, "jdk/internal/vm/Continuation");
  const Address chunk = boot_class(layout, need, "jdk/internal/vm/StackChunk");
  const auto field = [&](Address type, std::string_view name) {
    return java_field(layout, need, type, name);
  };
  heap.thread_carrier = need(field_offset("JavaThread", "_threadObj"));
  heap.thread_mounted = need(field_offset("JavaThread", "_vthread"));
  heap.virtual_thread_continuation = need(field(thread, "cont"));
  heap.continuation_chunk = need(field(continuation, "tail"));
  heap.chunk_parent = need(field(chunk, "parent"));
  heap.chunk_sp = need(field(chunk, "sp"));
  heap.chunk_end = need(either(field(chunk, "bottom"), field(chunk, "size")));
  heap.chunk_arguments = field(chunk, "argsize");
  // The frames follow the fields. The lowest bits of their size are flags.
  heap.chunk_frames = checked<unsigned>(chunk + need(field_offset("Klass", "_layout_helper"))) & ~7U;

  heap.is_compressed = is_set("UseCompressedOops", false);
  heap.is_colored = is_set("UseZGC", false) && is_set("ZGenerational", true);
  const auto compressed = [&](std::string_view name, std::string_view name_on_21) {
    return need(either(static_address("CompressedOops", name), static_address("CompressedOops", name_on_21)));
  };
  heap.compressed_base = checked(compressed("_base", "_narrow_oop._base"));
  heap.compressed_shift = checked<int>(compressed("_shift", "_narrow_oop._shift")) & 31;
  return need.all_met ? std::optional(heap) : std::nullopt;
}

}  // namespace

const Layout* layout() {
  return the_layout.is_settled() || has_interpreter() ? the_layout.get(find_layout) : nullptr;
}

bool is_layout_unknown() {
  return the_layout.is_settled() && layout() == nullptr;
}

const HeapLayout* heap_layout(const Layout& layout) {
  return the_heap_layout.get([&] { return find_heap_layout(layout); });
}

}  // namespace memstat::hotspot::java
