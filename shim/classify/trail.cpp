#include "shim/classify/trail.hpp"

namespace memstat::classify {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr int kValueBits = 48;
constexpr std::uint64_t kValueMask = (std::uint64_t{1} << kValueBits) - 1;
constexpr os::Address kReachBytes = sizeof(os::Address) << (64 - kValueBits);

bool begin_writing(std::atomic<std::uint32_t>& version, std::uint32_t seen) {
  if (seen % 2 != 0 || !version.compare_exchange_strong(seen, seen + 1)) return false;
  std::atomic_thread_fence(std::memory_order_release);
  return true;
}

}  // namespace

track::AccountId Trail::account_of(const os::Cursor& start, os::Address stack_end,
                                   std::uint32_t context) const {
  const std::uint32_t version = version_.load(std::memory_order_acquire);
  if (version % 2 != 0 || pc_.load(kRelaxed) != start.pc || context_.load(kRelaxed) != context) return 0;
  const std::uint32_t first_bp = first_bp_.load(kRelaxed);
  if (first_bp != 0 && first_bp != start.bp - start.sp + 1) return 0;

  const auto* words = reinterpret_cast<const os::Address*>(start.sp);
  const std::size_t room = (stack_end - start.sp) / sizeof *words;
  const auto holds = [=](std::uint64_t mark, os::Address base) {
    const std::size_t place = mark >> kValueBits;
    return place < room && os::without_signature(words[place]) - base == (mark & kValueMask);
  };
  for (const auto& mark : std::span(marks_).first(returns_.load(kRelaxed))) {
    if (!holds(mark.load(kRelaxed), 0)) return 0;
  }
  for (const auto& mark : std::span(marks_).last(frame_pointers_.load(kRelaxed))) {
    if (!holds(mark.load(kRelaxed), start.sp)) return 0;
  }
  const track::AccountId account = account_.load(kRelaxed);
  std::atomic_thread_fence(std::memory_order_acquire);
  return version_.load(kRelaxed) == version ? account : 0;
}

Trail::Writer::Writer(Trail& trail, const os::Cursor& start)
    : trail_(trail),
      start_(start),
      version_(trail.version_.load(kRelaxed)),
      is_writer_(begin_writing(trail.version_, version_)),
      is_sound_(is_writer_) {}

std::uint64_t Trail::Writer::mark(os::Address slot, os::Address value) {
  const os::Address offset = slot - start_.sp;
  if (offset >= kReachBytes || offset % sizeof slot != 0 || value > kValueMask) spoil();
  return offset / sizeof slot << kValueBits | value;
}

void Trail::Writer::add_move(const os::Cursor& from, os::UnwindRule rule, const os::Cursor& to) {
  using Rule = os::UnwindRule;
  auto& marks = trail_.marks_;
  if (rule.base == Rule::Base::loaded_from_bp || returns_ + frame_pointers_ + 2U > marks.size()) spoil();
  if (!is_sound_) return;

  // An odd stack pointer is only a bound: see os::unwind.
  if (rule.base == Rule::Base::bp || rule.saved_bp == Rule::SavedBp::at_bp || from.sp % 2 != 0) {
    const os::Address distance = from.bp - start_.sp;
    if (distance >= kReachBytes) return spoil();
    if (bp_slot_ == 0) {
      uses_first_bp_ = true;
    } else {
      marks[marks.size() - ++frame_pointers_].store(mark(bp_slot_, distance), kRelaxed);
    }
  }
  const os::Address cfa = to.sp + to.sp % 2;
  marks[returns_++].store(mark(cfa + rule.pc_offset, to.pc), kRelaxed);
  if (rule.saved_bp != Rule::SavedBp::unchanged) {
    bp_slot_ = (rule.saved_bp == Rule::SavedBp::at_cfa ? cfa : from.bp) + rule.bp_offset;
  }
}

void Trail::Writer::finish(track::AccountId account, std::uint32_t context) {
  if (!is_writer_) return;
  trail_.context_.store(context, kRelaxed);
  trail_.pc_.store(is_sound_ ? start_.pc : 0, kRelaxed);
  trail_.account_.store(account, kRelaxed);
  trail_.first_bp_.store(uses_first_bp_ ? start_.bp - start_.sp + 1 : 0, kRelaxed);
  trail_.returns_.store(returns_, kRelaxed);
  trail_.frame_pointers_.store(frame_pointers_, kRelaxed);
  trail_.version_.store(version_ + 2, std::memory_order_release);
}

}  // namespace memstat::classify
