#include "shim/hotspot/java/walker.hpp"

#include <pthread.h>
#include <unistd.h>

#include <climits>

#include "shim/hotspot/java/frame_layout.hpp"
#include "shim/os/files.hpp"

namespace memstat::hotspot::java {
namespace {

using namespace frame_layout;
using os::Address;

constexpr int kMostSteps = 4096;
constexpr int kEffortOfSystemCall = 10;

// HotSpot keeps its Thread under a pthread key. Which one shows in the first value that leads back to this
// thread, since the variable that has the key is not exported.
Address current_thread(const Layout& layout) {
  static constinit std::atomic<int> known_key{-1};
  const auto value_of = [](int key) { return os::address_of(pthread_getspecific(key)); };
  if (const int key = known_key.load(std::memory_order_relaxed); key >= 0) return value_of(key);
  // musl has fewer keys than glibc, and does not check the one that it is given.
  const long key_count = sysconf(_SC_THREAD_KEYS_MAX);
  for (int key = 0; key < key_count; ++key) {
    const Address thread = value_of(key);
    if (thread == 0) continue;
    const Address os_thread = freshly_checked(thread + layout.thread_os_thread);
    if (freshly_checked(os_thread + layout.os_thread_pthread) != std::bit_cast<Address>(pthread_self()))
      continue;
    known_key = key;
    return thread;
  }
  return 0;
}

// The collector can move an object and give up its pages at any time, so the kernel does these reads.
template <typename T>
T in_heap(Address address) {
  return address < os::kSmallestPageBytes ? T{} : os::read_memory<T>(address).value_or(T{});
}

Address uncolored_if(const HeapLayout& heap, Address pointer) {
  return heap.is_colored ? uncolored(pointer) : pointer;
}

Address reference_at(const HeapLayout& heap, Address field) {
  if (!heap.is_compressed) return uncolored_if(heap, in_heap<Address>(field));
  const Address compressed = in_heap<std::uint32_t>(field);
  return compressed == 0 ? 0 : heap.compressed_base + (compressed << heap.compressed_shift);
}

}  // namespace

Walker::Walker(const Layout& layout) : layout_(layout), thread_(current_thread(layout)) {
  if (thread_ == 0) return;
  const Address here = os::address_of(__builtin_frame_address(0));
  const Address base = checked(thread_ + layout.thread_stack_base);
  // One of the JVM's own threads is a smaller object, which has no anchor. What lies there fails these
  // checks.
  if (here < base) memory_ = {here, base - here};
  start_at(thread_ + layout.thread_anchor);
}

Address Walker::word(Address base, std::intptr_t words) {
  const Address address = slot(base, words);
  if (!memory_.contains(address)) return 0;
  return heap_ == nullptr ? checked(address) : word_in_chunk(address);
}

Address Walker::word_in_chunk(Address address) {
  if (!window_.contains(address)) {
    effort_ += kEffortOfSystemCall;
    // A walk goes upwards, but for the slots of one frame.
    const Address start = std::max(memory_.start, slot(address, kBytecodeSlot - kReturnSlot));
    window_ = {start, std::min(sizeof window_words_, memory_.start + memory_.size - start)};
    if (!os::read_memory(start, window_words_.data(), window_.size)) window_words_ = {};
  }
  return window_words_[(address - window_.start) / sizeof(Address)];
}

void Walker::start_at(Address anchor) {
  const Address sp = checked(anchor + layout_.anchor_sp);
  pc_ = 0;
  if (sp <= sp_ || !memory_.contains(sp)) return;
  sp_ = sp;
  fp_ = checked(anchor + layout_.anchor_fp);
  pc_ = checked(anchor + layout_.anchor_pc);
  // HotSpot fills this in only when it needs it.
  if (pc_ == 0) pc_ = os::without_signature(word(sp, kReturnSlot - kSenderSlot));
}

// `frame` is where the frame that is left has its link, and `sp` the sender's own stack pointer.
void Walker::go_to_sender(Address frame, Address sp) {
  pc_ = os::without_signature(word(frame, kReturnSlot));
  sp_ = sp;
  if (heap_ == nullptr) {
    fp_ = word(frame, kLinkSlot);
  } else {
    // A chunk can move, so what points into it is a number of words from the frame.
    fp_ = slot(frame, static_cast<std::intptr_t>(word(frame, kLinkSlot)));
  }
}

void Walker::leave_interpreted_frame() {
  if (heap_ == nullptr) return go_to_sender(fp_, word(fp_, kSenderSpSlot));
  const auto relative = [&](int at) { return slot(fp_, static_cast<std::intptr_t>(word(fp_, at))); };
  if (memory_.contains(slot(relative(kLocalsSlot), 1))) return go_to_sender(fp_, relative(kSenderSpSlot));
  follow_chunk_link(chunk_ + heap_->chunk_parent);
}

void Walker::leave_sized_frame(int frame_words) {
  const Address sender = slot(sp_, frame_words);
  if (heap_ == nullptr || memory_.contains(slot(sender, kSenderSlot))) {
    return go_to_sender(slot(sender, -kSenderSlot), sender);
  }
  follow_chunk_link(chunk_ + heap_->chunk_parent);
}

JavaFrame Walker::compiled_frame(Address blob) {
  // A frame that awaits deoptimization returns to a stub, and keeps its real address.
  const bool is_patched = pc_ >= layout_.stubs.in(blob);
  return {.blob = blob,
          .pc = is_patched ? word(sp_ + checked<int>(blob + layout_.nmethod_original_pc)) : pc_};
}

void Walker::enter_heap() {
  pc_ = 0;
  const bool is_on_stack = heap_ == nullptr;
  if (!is_on_stack || (heap_ = heap_layout(layout_)) == nullptr) return;
  const auto object_of = [&](std::size_t handle) {
    return uncolored_if(*heap_, checked(checked(thread_ + handle)));
  };
  const Address mounted = object_of(heap_->thread_mounted);
  if (mounted == object_of(heap_->thread_carrier)) return;
  const Address continuation = reference_at(*heap_, mounted + heap_->virtual_thread_continuation);
  follow_chunk_link(continuation + heap_->continuation_chunk);
}

// Goes on at the first chunk that has frames.
void Walker::follow_chunk_link(Address link) {
  for (pc_ = 0; pc_ == 0 && ++steps_ < kMostSteps; link = chunk_ + heap_->chunk_parent) {
    effort_ += 4 * kEffortOfSystemCall;
    if ((chunk_ = reference_at(*heap_, link)) == 0) return;
    const auto number = [&](std::size_t field) { return std::intptr_t{in_heap<int>(chunk_ + field)}; };
    const Address frames = chunk_ + heap_->chunk_frames;
    const Address sp = slot(frames, number(heap_->chunk_sp));
    const Address end = slot(
        frames, number(heap_->chunk_end) - (heap_->chunk_arguments ? number(*heap_->chunk_arguments) : 0));
    if (sp >= end) continue;
    const Address top = slot(sp, -kSenderSlot);
    memory_ = {top, end - top};
    go_to_sender(top, sp);
  }
}

std::optional<JavaFrame> Walker::next() {
  while (pc_ != 0 && ++steps_ < kMostSteps) {
    ++effort_;
    const Code code = code_at(layout_, pc_);
    JavaFrame frame;
    switch (code.kind) {
      case CodeKind::interpreter:
        frame.place = interpreted_place(layout_, word(fp_, kMethodSlot), word(fp_, layout_.bytecode_slot));
        leave_interpreted_frame();
        return frame;
      case CodeKind::compiled_method:
        frame = compiled_frame(code.blob);
        leave_sized_frame(code.frame_words);
        return frame;
      case CodeKind::native_wrapper:
        frame.place.method = checked(code.blob + layout_.nmethod_method);
        // A virtual thread ends here, and its carrier's frames are of no interest.
        if (steps_ > 1 && layout_.names.name(frame.place.method) == "enterSpecial") return std::nullopt;
        leave_sized_frame(code.frame_words);
        return frame;
      case CodeKind::stub_with_frame:
        leave_sized_frame(code.frame_words);
        break;
      case CodeKind::call_stub:
        start_at(word(fp_, kCallWrapperSlot) + layout_.call_wrapper_anchor);
        break;
      case CodeKind::upcall_stub:
        start_at(sp_ + upcall_anchor_offset(layout_, code.blob));
        break;
      case CodeKind::stub_without_frame:
        if (steps_ == 1) return std::nullopt;
        enter_heap();
        break;
      case CodeKind::unknown:
        return std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace memstat::hotspot::java
