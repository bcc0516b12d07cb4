#include "shim/classify/attribution.hpp"

#include <array>
#include <bit>
#include <utility>

#include "shim/classify/categories.hpp"
#include "shim/classify/site_frames.hpp"
#include "shim/classify/trail.hpp"
#include "shim/track/losses.hpp"

namespace memstat::classify {
namespace {

using RuleWords = std::array<std::uint32_t, 2>;

// Takes the place of a return address where there is no further frame.
constexpr os::Address kEndOfStack = 1;

constinit int depth = 1;
// Set before any step has Move::to_jvm_entry.
constinit os::Placement jvm_code;
constinit bool has_java_stacks = false;
constinit track::KeyTable<std::uint32_t, 4 * track::kMaxSites> path_numbers;
constinit std::uint32_t path_count = 0;

// Deep stacks that have come by lately. Null at a depth where none would pay.
using Trails = std::array<Trail, 1024>;
constinit std::atomic<Trails*> trails{nullptr};
constexpr int kLeastDepthForTrails = 4;
// A prime, so that no cycle of calls can keep a site from its turn.
constexpr std::uint8_t kMissesBetweenTrails = 251;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::uint8_t trail_misses = 0;
// Outdates all trails. It leaves the low byte to the pool.
constinit std::atomic<std::uint32_t> steps_generation{0};

os::UnwindRule cached_rule(const Step& step) {
  return std::bit_cast<os::UnwindRule>(RuleWords{step.rule_words[0].load(std::memory_order_relaxed),
                                                 step.rule_words[1].load(std::memory_order_relaxed)});
}

// A block keeps its tag through realloc, which some builds reach by a jump that loses the tag.
[[gnu::always_inline]] inline track::TagCode read_tag(const Step& step, const os::Caller& caller,
                                                      track::AccountId resized) {
  if (resized != 0 && step.in_jvm.load(std::memory_order_relaxed)) {
    if (const track::TagCode tag = track::ledger.accounts[resized].key.hotspot_tag) return tag;
  }
  const std::uint8_t number = step.tag_register_number.load(std::memory_order_relaxed);
  return number == 0 ? track::kNoTag : static_cast<track::TagCode>(caller.registers[number - 1] + 1);
}

os::Cursor jvm_entry_from(os::Cursor cursor, os::Address stack_end) {
  const os::Placement code = jvm_code;
  for (os::Cursor caller = cursor;
       os::unwind(caller, os::kFramePointerRule, stack_end) && code.contains(caller.pc);) {
    cursor = caller;
  }
  return cursor;
}

// As if the function had a frame, and had called us from its first byte.
os::Address return_address_in(const jvm::Callee& callee) {
  return callee.function == 0 ? kEndOfStack : callee.function + 1;
}

// Follows known steps to an account. Most walks only ever move by rule, and are spared the code for the rest.
template <bool MovesFreely>
[[gnu::noinline]] track::AccountId follow(const Step* step, const os::Caller& caller,
                                          track::AccountId resized, const os::Cursor& from) {
  os::Cursor cursor = from;
  const os::Address stack_end = stack_end_for(cursor.sp);
  while (step != nullptr) {
    std::uint32_t path = step->path.load(std::memory_order_acquire);
    if (path == 0) [[unlikely]] {
      break;
    }
    const Move move = step->move.load(std::memory_order_relaxed);
    if (move == Move::by_rule) [[likely]] {
      if (!os::unwind(cursor, cached_rule(*step), stack_end)) cursor.pc = kEndOfStack;
    } else if constexpr (!MovesFreely) {
      return follow<true>(step, caller, resized, os::Cursor(cursor));
    } else if (move == Move::to_jvm_entry) {
      cursor = jvm_entry_from(cursor, stack_end);
    } else {
      cursor.pc = return_address_in(jvm::callee_at(cursor.pc));
    }
    step = steps.find({cursor.pc, path | read_tag(*step, caller, resized)});
    if (const track::AccountId account = direct_account(step)) return account;
  }
  return 0;
}

// The same walk as follow's, as far as it goes by rule.
[[gnu::noinline, gnu::cold]] void leave_trail(Trail& trail, const os::Caller& caller, std::uint32_t context) {
  os::Cursor cursor = caller.cursor;
  Trail::Writer writer(trail, cursor);
  const Step* step = steps.find({cursor.pc, static_cast<track::PoolId>(context)});
  while (step != nullptr && step->account == 0 && step->path != 0 && step->move == Move::by_rule) {
    const os::Cursor from = cursor;
    const os::UnwindRule rule = cached_rule(*step);
    if (os::unwind(cursor, rule, track::this_thread.stack_end)) {
      writer.add_move(from, rule, cursor);
    } else {
      if (rule.base != os::UnwindRule::Base::end_of_stack) writer.spoil();
      cursor.pc = kEndOfStack;
    }
    step = steps.find({cursor.pc, step->path});
  }
  writer.finish(direct_account(step), context);
}

[[gnu::noinline]] track::AccountId follow_trail(Trails& all, const Step* step, const os::Caller& caller) {
  const track::ThreadState& thread = track::this_thread;
  const std::uint32_t context = steps_generation | thread.pool.load(std::memory_order_relaxed);
  // Different stacks seldom reach a call at the same height, and the threads of a pool do.
  const os::Address height = thread.stack_end - caller.cursor.sp;
  Trail& trail = all[((caller.cursor.pc + context + (height << 20)) * 0x9e3779b97f4a7c15 >> 40) % all.size()];
  if (const track::AccountId account = trail.account_of(caller.cursor, thread.stack_end, context))
    return account;
  if (++trail_misses == kMissesBetweenTrails) {
    trail_misses = 0;
    leave_trail(trail, caller, context);
  }
  return follow<false>(step, caller, 0, caller.cursor);
}

// The same walk as follow's, which fills in each step on its way.
class FirstWalk {
 public:
  FirstWalk(const os::Caller& caller, jvm::Callee callee, track::AccountId resized)
      : caller_(caller), callee_(callee), resized_(resized), key_{.pool = track::this_thread.pool} {}

  // 0 where a table is full.
  track::AccountId run() {
    std::uint32_t path = key_.pool;
    for (bool first = true;; first = false) {
      FrameRecord* frame = nullptr;
      if (cursor_.pc != kEndOfStack && (frame = frame_at(cursor_.pc)) == nullptr) return 0;
      const bool in_jvm = first && frame != nullptr && is_in_jvm(*frame);
      const jvm::TagSource source = in_jvm ? jvm::tag_source(*frame) : jvm::TagSource{};
      const std::optional<Way> way = frame == nullptr ? std::nullopt : way_from(*frame, first);

      Step* step = steps.find_or_add({cursor_.pc, path});
      if (step == nullptr) return 0;
      const bool needs_second = first && frame != nullptr && (in_jvm || wish() != jvm::StackWish::never);
      if (!way && !needs_second) return step->account = open_account();

      const auto [move, rule] = way.value_or(Way{});
      if ((path = extend(path, *frame)) == 0) return 0;
      step->rule_words[0] = std::bit_cast<RuleWords>(rule)[0];
      step->rule_words[1] = std::bit_cast<RuleWords>(rule)[1];
      step->move = move;
      step->tag_register_number = source.register_number;
      step->in_jvm = in_jvm;
      step->path = path;
      if (in_jvm) path |= take_tag(*step, source);
      if (move == Move::to_jvm_entry) {
        cursor_ = jvm_entry_from(cursor_, stack_end_);
      } else if (move == Move::to_callee) {
        cursor_.pc = return_address_in(callee_);
      } else if (!os::unwind(cursor_, rule, stack_end_)) {
        cursor_.pc = kEndOfStack;
      }
    }
  }

 private:
  struct Way {
    Move move = Move::by_rule;
    os::UnwindRule rule{};
  };

  static bool is_in_jvm(const FrameRecord& frame) {
    return frame.module != nullptr && jvm::is_part(*frame.module);
  }

  // Takes the frame in. Empty where the walk needs no other.
  std::optional<Way> way_from(FrameRecord& frame, bool first) {
    if (callee_.function != 0) {
      if (first) return Way{Move::to_callee};
      frames_.add(frame, is_wrapper);
      return std::nullopt;
    }
    note_call(frame);
    site_wants_more_ = site_wants_more_ && frames_.add(frame, is_wrapper);
    if (site_wants_more_) return Way{.rule = rule_of(frame)};
    if (call_.entry == nullptr || call_.caller != nullptr) return std::nullopt;
    if (call_.entry != &frame) return Way{.rule = rule_of(frame)};
    return way_out_of_jvm(frame);
  }

  std::optional<Way> way_out_of_jvm(FrameRecord& frame) {
    os::Cursor caller = cursor_;
    const bool has_caller = os::unwind(caller, os::kFramePointerRule, stack_end_);
    if (!std::exchange(has_skipped_to_entry_, true)) {
      if (jvm_code.contains(caller.pc) || !jvm::is_surely_entry(frame)) return Way{Move::to_jvm_entry};
    }
    // Most entries have one kind of caller, at countless addresses, and a look at the first will do.
    if (has_caller) call_.caller = frame_at(caller.pc);
    if (!jvm::has_callers_to_tell_apart(call_)) return std::nullopt;
    call_.caller = nullptr;
    return Way{.rule = os::kFramePointerRule};
  }

  void note_call(FrameRecord& frame) {
    if (call_.caller != nullptr || (call_.entry == nullptr && !frames_.is_empty())) return;
    if (is_in_jvm(frame) && jvm::has_frame_pointers(*frame.module)) {
      if (jvm_code.start == 0) jvm_code = frame.module->placement;
      call_.entry = &frame;
    } else if (call_.entry != nullptr && !jvm::is_interface_wrapper(frame)) {
      call_.caller = &frame;
    }
  }

  jvm::StackWish wish() const {
    if (frames_.kept().empty()) return jvm::StackWish::never;
    if (callee_.function != 0 && jvm::has_java_stacks()) return jvm::StackWish::always;
    return jvm::stack_wish(*frames_.kept().front(), call_, key_.hotspot_tag);
  }

  static std::uint32_t extend(std::uint32_t path, const FrameRecord& frame) {
    std::uint32_t* number = path_numbers.find_or_add({reinterpret_cast<os::Address>(&frame), path});
    if (number == nullptr) return 0;
    if (*number == 0) *number = ++path_count;
    return *number << 8;
  }

  track::TagCode take_tag(const Step& step, jvm::TagSource source) {
    const track::TagCode tag = read_tag(step, caller_, resized_);
    tag_category_ = jvm::category_of_tag(tag);
    if (tag_category_) {
      const track::AccountKey& old = track::ledger.accounts[resized_].key;
      key_.hotspot_tag = tag;
      key_.overhead_bytes = old.hotspot_tag == track::kNoTag ? source.overhead_bytes : old.overhead_bytes;
    }
    return tag;
  }

  track::AccountId open_account() {
    if (call_.entry != nullptr && jvm::is_for_library(call_)) frames_.add_call(*call_.entry, *call_.caller);
    const std::span<FrameRecord* const> frames = frames_.kept();
    if (frames.empty()) return track::kOverflowAccount;
    // The foreign API's own malloc is the C library's.
    const auto preferred = callee_.is_foreign ? track::category_named("Lib c") : tag_category_;
    key_.site = track::site_for(frames, category_for(*frames.front(), preferred), false);
    key_.java_stack = static_cast<std::uint32_t>(wish());
    return track::account_for(key_);
  }

  const os::Caller& caller_;
  jvm::Callee callee_;
  track::AccountId resized_;
  os::Cursor cursor_ = caller_.cursor;
  os::Address stack_end_ = stack_end_for(cursor_.sp);
  track::AccountKey key_;
  std::optional<track::CategoryId> tag_category_;
  SiteFrames frames_{depth};
  bool site_wants_more_ = true;
  jvm::Call call_;
  bool has_skipped_to_entry_ = false;
};

template <typename Predicate>
void forget_steps(Predicate should_forget) {
  steps.for_each([&](track::Key key, Step& step) {
    if (!should_forget(key.first)) return;
    step.account = 0;
    step.path = 0;
  });
  steps_generation += 1 << 8;
}

[[gnu::noinline, gnu::cold]] track::AccountId learn_account(const os::Caller& caller,
                                                            track::AccountId resized) {
  track::AccountId account = 0;
  if (!track::has_lost(track::Loss::too_many_sites) || !steps.is_full()) {
    const jvm::Callee callee = jvm::callee_at(caller.cursor.pc);
    run_classifier([&] {
      account = FirstWalk(caller, callee, resized).run();
      // Sites from before the JVM came may be called from Java now.
      if (jvm::has_java_stacks() && !std::exchange(has_java_stacks, true)) {
        forget_steps([](os::Address) { return true; });
      }
    });
  }
  if (account != 0) return account;
  const bool is_full = steps.is_full() || track::ledger.site_count == track::kMaxSites;
  track::note_loss(is_full ? track::Loss::too_many_sites : track::Loss::out_of_memory);
  return track::kOverflowAccount;
}

}  // namespace

constinit decltype(steps) steps;

track::AccountId known_account(const Step* step, const os::Caller& caller, track::AccountId resized) {
  // In the JVM a register decides too, and the end of a foreign stack is not known.
  if (Trails* all = trails.load(std::memory_order_acquire);
      all != nullptr && step != nullptr && !step->in_jvm &&
      track::this_thread.is_on_stack(caller.cursor.sp)) {
    return follow_trail(*all, step, caller);
  }
  return follow<false>(step, caller, resized, caller.cursor);
}

track::AccountId account_by_walking(const os::Caller& caller, track::AccountId resized) {
  const Step* step = first_step(caller);
  track::AccountId account = direct_account(step);
  if (account == 0) account = known_account(step, caller, resized);
  return account != 0 ? account : learn_account(caller, resized);
}

void set_depth(int new_depth) {
  const os::Guard guard(os::Lock::classifier);
  if (new_depth >= kLeastDepthForTrails && trails == nullptr) {
    trails = static_cast<Trails*>(os::map_pages(sizeof(Trails)));
  }
  if (std::exchange(depth, new_depth) != new_depth) forget_steps([](os::Address) { return true; });
}

int site_depth() {
  return depth;
}

void forget_unloaded_modules() {
  const os::Guard guard(os::Lock::classifier);
  while (const os::Module* module = os::take_unloaded_module()) {
    forget_steps([&](os::Address return_address) { return module->placement.contains(return_address); });
  }
}

}  // namespace memstat::classify
