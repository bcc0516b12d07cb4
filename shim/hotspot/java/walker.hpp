// Walks the calling thread's Java frames, from the anchor that it left as it went into native code or the
// JVM. The frames cannot go away meanwhile. It asks nothing of the JVM, and needs no record of the thread.
#pragma once

#include "shim/hotspot/java/code.hpp"

namespace memstat::hotspot::java {

struct JavaFrame {
  // That of an interpreted or a native method.
  Place place;
  // Or else a compiled method, and the return address in it.
  os::Address blob = 0;
  os::Address pc = 0;
};

class Walker {
 public:
  // It has no frames on a thread that is not Java's, or that did not leave an anchor.
  explicit Walker(const Layout& layout);

  // Innermost first. It ends early at what it does not understand.
  std::optional<JavaFrame> next();

  // What the walk has cost so far, in frames on the stack.
  int effort() const { return effort_; }

 private:
  // 0 outside the frames' memory.
  os::Address word(os::Address base, std::intptr_t slot = 0);
  os::Address word_in_chunk(os::Address address);
  void start_at(os::Address anchor);
  void leave_interpreted_frame();
  void leave_sized_frame(int frame_words);
  void go_to_sender(os::Address frame, os::Address sp);
  JavaFrame compiled_frame(os::Address blob);
  void enter_heap();
  void follow_chunk_link(os::Address link);

  const Layout& layout_;
  os::Address thread_ = 0;
  // The thread's stack, or the part of a chunk that holds frames.
  Extent memory_;
  // Set once the walk has gone on in the heap.
  const HeapLayout* heap_ = nullptr;
  os::Address chunk_ = 0;
  // A copy of some of the chunk.
  Extent window_;
  std::array<os::Address, 128> window_words_;
  // A pc of 0 is the end.
  os::Address pc_ = 0, sp_ = 0, fp_ = 0;
  int steps_ = 0;
  int effort_ = 0;
};

}  // namespace memstat::hotspot::java
