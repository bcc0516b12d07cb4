// A deep walk, boiled down to the words of the stack that decided it. Comparing those needs no unwinding, and
// the loads do not wait for each other. Any thread may call these, from a hook, on the thread's own stack.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "shim/arch/unwind_rule.hpp"
#include "shim/track/ledger.hpp"

namespace memstat::classify {

// Starts as zero bytes. Threads share it, so a reader checks that no writer came between.
class alignas(64) Trail {
 public:
  // `context` stands for all but the stack that a walk depends on. 0 where the stack is another.
  track::AccountId account_of(const os::Cursor& start, os::Address stack_end, std::uint32_t context) const;

  // Replaces a trail by that of a walk, unless another thread is doing so.
  class Writer {
   public:
    Writer(Trail& trail, const os::Cursor& start);
    void add_move(const os::Cursor& from, os::UnwindRule rule, const os::Cursor& to);
    // For a walk that the words of the stack do not decide.
    void spoil() { is_sound_ = false; }
    void finish(track::AccountId account, std::uint32_t context);

   private:
    std::uint64_t mark(os::Address slot, os::Address value);

    Trail& trail_;
    const os::Cursor start_;
    const std::uint32_t version_;
    const bool is_writer_;
    bool is_sound_;
    // Where the frame pointer was loaded from. 0: it is still the first frame's.
    os::Address bp_slot_ = 0;
    bool uses_first_bp_ = false;
    std::uint16_t returns_ = 0;
    std::uint16_t frame_pointers_ = 0;
  };

 private:
  // Odd while it is being written.
  std::atomic<std::uint32_t> version_;
  std::atomic<std::uint32_t> context_;
  std::atomic<os::Address> pc_;
  std::atomic<track::AccountId> account_;
  // Above the stack pointer, plus 1. 0: the walk did not use it.
  std::atomic<std::uint32_t> first_bp_;
  std::atomic<std::uint16_t> returns_;
  std::atomic<std::uint16_t> frame_pointers_;
  // Each has a word's place above the stack pointer, and its value. Return addresses fill the array from the
  // front, and frame pointers, as distances from the stack pointer, from the back.
  std::array<std::atomic<std::uint64_t>, 52> marks_;
};

}  // namespace memstat::classify
