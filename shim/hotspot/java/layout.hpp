// Where this JVM keeps what a Java stack walk reads. All that differs between JDKs is settled here, from
// vmStructs, so a stripped libjvm serves as well. Any thread may call these, from a hook too.
#pragma once

#include <optional>

#include "shim/hotspot/libjvm.hpp"
#include "shim/hotspot/method_names.hpp"

namespace memstat::hotspot::java {

// A part of a compiled method begins at the sum of some of its fields. Offset 0 stands for no field.
struct Section {
  // A pointer. Without one, the method's own address.
  std::size_t base = 0;
  std::size_t offset = 0;
  std::size_t short_offset = 0;

  os::Address in(os::Address blob) const {
    return (base == 0 ? blob : checked(blob + base)) + (offset == 0 ? 0 : checked<int>(blob + offset)) +
           (short_offset == 0 ? 0 : checked<std::uint16_t>(blob + short_offset));
  }
};

struct CodeHeap {
  Extent reserved;
  os::Address segment_map = 0;
  int segment_shift = 0;
};

// A size_t is an offset, named for its type and field.
struct Layout {
  MethodNames names;
  // From JDK 20 on, HotSpot's variable-length integers have no zero byte.
  unsigned integer_bias;

  std::size_t thread_stack_base, thread_os_thread, os_thread_pthread, thread_anchor;
  std::size_t anchor_sp, anchor_pc, anchor_fp, call_wrapper_anchor;

  // The bytecodes follow a ConstMethod, and the line table follows them.
  std::size_t const_flags, const_code_bytes, const_code;
  std::size_t method_native_function, class_pool, source_file;
  bool source_file_is_in_pool;

  os::Address interpreter_queue, call_stub_return;
  std::size_t queue_start, queue_bytes;
  int bytecode_slot;

  BoundedList<CodeHeap, 8> code_heaps;
  std::size_t heap_block_bytes, blob_name, blob_frame_words, blob_header_bytes;
  // JDK 21 does not describe it, and has it in the header's last word.
  std::optional<std::size_t> upcall_frame_data;
  std::size_t nmethod_method, nmethod_id, nmethod_original_pc;
  Section code, stubs, pcs, pcs_end, scopes, metadata;
  std::size_t pc_record_bytes, pc_record_offset, pc_record_scope;
};

// What leads to the frames that a virtual thread has left in the Java heap.
struct HeapLayout {
  std::size_t thread_carrier, thread_mounted;
  std::size_t virtual_thread_continuation, continuation_chunk;
  std::size_t chunk_parent, chunk_sp, chunk_frames;
  // The frames end at `bottom` words, or in JDK 21 at `size` less `argsize`.
  std::size_t chunk_end;
  std::optional<std::size_t> chunk_arguments;
  bool is_compressed, is_colored;
  os::Address compressed_base;
  int compressed_shift;
};

// Null until HotSpot can run Java code, and for good where it does not describe all of this.
const Layout* layout();
bool is_layout_unknown();

// Only once a virtual thread has been parked. Null where the JVM's classes are not as expected.
const HeapLayout* heap_layout(const Layout& layout);

}  // namespace memstat::hotspot::java
