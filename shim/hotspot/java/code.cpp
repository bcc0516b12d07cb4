#include "shim/hotspot/java/code.hpp"

#include <ranges>
#include <utility>

#include "shim/hotspot/java/integers.hpp"

namespace memstat::hotspot::java {
namespace {

using os::Address;
using namespace std::string_view_literals;

// A heap's map has a byte for each segment: how far to step back towards the start of its block.
Address blob_at(const Layout& layout, Address pc) {
  constexpr unsigned kFreeSegment = 0xff;
  for (const CodeHeap& heap : layout.code_heaps.all()) {
    if (!heap.reserved.contains(pc)) continue;
    std::size_t segment = (pc - heap.reserved.start) >> heap.segment_shift;
    while (const unsigned step = checked<std::uint8_t>(heap.segment_map + segment)) {
      if (step == kFreeSegment || step > segment) return 0;
      segment -= step;
    }
    return heap.reserved.start + (segment << heap.segment_shift) + layout.heap_block_bytes;
  }
  return 0;
}

// The name is the only sign of a blob's kind that every JDK describes.
CodeKind kind_by_name(Address name, bool has_frame) {
  const std::string_view start = checked_text(name, 8);
  if (start.empty()) return CodeKind::unknown;
  if (!has_frame) return start == "upcall_s" ? CodeKind::upcall_stub : CodeKind::stub_without_frame;
  if (start == "nmethod\0"sv) return CodeKind::compiled_method;
  return start == "native n" ? CodeKind::native_wrapper : CodeKind::stub_with_frame;
}

}  // namespace

Code code_at(const Layout& layout, Address pc) {
  const Extent interpreter{checked(layout.interpreter_queue + layout.queue_start),
                           checked<unsigned>(layout.interpreter_queue + layout.queue_bytes)};
  if (interpreter.contains(pc)) return {CodeKind::interpreter};
  if (pc == layout.call_stub_return) return {CodeKind::call_stub};
  const Address blob = blob_at(layout, pc);
  if (blob == 0) return {};
  const int frame_words = checked<int>(blob + layout.blob_frame_words);
  return {kind_by_name(checked(blob + layout.blob_name), frame_words > 0), blob, frame_words};
}

int upcall_anchor_offset(const Layout& layout, Address blob) {
  const std::size_t last_word = checked<std::uint16_t>(blob + layout.blob_header_bytes) - sizeof(Address);
  return checked<int>(blob + layout.upcall_frame_data.value_or(last_word));
}

Scopes::Scopes(const Layout& layout, Address blob, Address pc) : layout_(layout), blob_(blob) {
  const Address records = layout.pcs.in(blob);
  const auto field = [&](std::size_t index, std::size_t offset) {
    return checked<int>(records + index * layout.pc_record_bytes + offset);
  };
  const auto pc_of = [&](std::size_t index) { return field(index, layout.pc_record_offset); };
  const auto wanted = static_cast<int>(pc - layout.code.in(blob));
  const auto count = static_cast<std::uint32_t>((layout.pcs_end.in(blob)-records) / layout.pc_record_bytes);
  const auto indices = std::views::iota(std::uint32_t{0}, count);
  const auto found = std::ranges::lower_bound(indices, wanted, {}, pc_of);
  if (found != indices.end() && pc_of(*found) == wanted) offset_ = field(*found, layout.pc_record_scope);
  is_unrecorded_ = offset_ == 0;
}

std::optional<Place> Scopes::next() {
  if (std::exchange(is_unrecorded_, false)) return Place{checked(blob_ + layout_.nmethod_method)};
  if (offset_ == 0) return std::nullopt;
  Integers scope(layout_.scopes.in(blob_) + offset_, layout_.integer_bias);
  // A caller's scope is written before its callee's, so garbage cannot lead in a circle.
  const unsigned caller = scope.next();
  offset_ = caller < offset_ ? caller : 0;
  // Both numbers are one too large.
  const Address method = checked(layout_.metadata.in(blob_) + (scope.next() - 1) * sizeof(Address));
  return Place{method, static_cast<int>(scope.next() - 1)};
}

}  // namespace memstat::hotspot::java
