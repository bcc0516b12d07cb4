#include "shim/classify/attribution.hpp"

#include <array>
#include <bit>
#include <utility>

#include "shim/classify/categories.hpp"
#include "shim/classify/site_frames.hpp"
#include "shim/track/losses.hpp"

namespace memstat::classify {
namespace {

using RuleWords = std::array<std::uint32_t, 2>;

// Takes the place of a return address where there is no further frame.
constexpr os::Address kEndOfStack = 1;

constinit int depth = 1;
constinit bool walks_always = false;
constinit track::KeyTable<std::uint32_t, 4 * track::kMaxSites> path_numbers;
constinit std::uint32_t path_count = 0;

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

// The same walk as known_account's, which fills in each step on its way.
class FirstWalk {
 public:
  FirstWalk(const os::Caller& caller, track::AccountId resized)
      : caller_(caller), resized_(resized), cursor_(caller.cursor), key_{.pool = track::this_thread.pool} {}

  // 0 where a table is full.
  track::AccountId run() {
    const os::Address stack_end = stack_end_for(cursor_.sp);
    std::uint32_t path = key_.pool;
    for (bool first = true;; first = false) {
      FrameRecord* frame = nullptr;
      if (cursor_.pc != kEndOfStack && (frame = frame_at(cursor_.pc)) == nullptr) return 0;
      const bool in_jvm =
          first && frame != nullptr && frame->module != nullptr && jvm::is_part(*frame->module);
      const jvm::TagSource source = in_jvm ? jvm::tag_source(*frame) : jvm::TagSource{};
      const bool wants_more = frame != nullptr && frames_.add(*frame, is_wrapper);

      Step* step = steps.find_or_add({cursor_.pc, path});
      if (step == nullptr) return 0;
      if (!wants_more && !in_jvm && !(first && walks_always)) return step->account = open_account();

      const os::UnwindRule rule = wants_more ? rule_of(*frame) : os::UnwindRule{};
      if ((path = extend(path, *frame)) == 0) return 0;
      step->rule_words[0] = std::bit_cast<RuleWords>(rule)[0];
      step->rule_words[1] = std::bit_cast<RuleWords>(rule)[1];
      step->tag_register_number = source.register_number;
      step->in_jvm = in_jvm;
      step->path = path;
      if (in_jvm) path |= take_tag(*step, source);
      if (!os::unwind(cursor_, rule, stack_end)) cursor_.pc = kEndOfStack;
    }
  }

 private:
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
    const std::span<FrameRecord* const> frames = frames_.kept();
    if (frames.empty()) return track::kOverflowAccount;
    key_.site = track::site_for(frames, category_for(*frames.front(), tag_category_), false);
    return track::account_for(key_);
  }

  const os::Caller& caller_;
  track::AccountId resized_;
  os::Cursor cursor_;
  track::AccountKey key_;
  std::optional<track::CategoryId> tag_category_;
  SiteFrames frames_{depth};
};

[[gnu::noinline, gnu::cold]] track::AccountId learn_account(const os::Caller& caller,
                                                            track::AccountId resized) {
  track::AccountId account = 0;
  if (!track::has_lost(track::Loss::too_many_sites) || !steps.is_full()) {
    run_classifier([&] { account = FirstWalk(caller, resized).run(); });
  }
  if (account != 0) return account;
  const bool is_full = steps.is_full() || track::ledger.site_count == track::kMaxSites;
  track::note_loss(is_full ? track::Loss::too_many_sites : track::Loss::out_of_memory);
  return track::kOverflowAccount;
}

template <typename Predicate>
void forget_steps(Predicate should_forget) {
  steps.for_each([&](track::Key key, Step& step) {
    if (!should_forget(key.first)) return;
    step.account = 0;
    step.path = 0;
  });
}

}  // namespace

constinit decltype(steps) steps;

track::AccountId known_account(const Step* step, const os::Caller& caller, track::AccountId resized) {
  os::Cursor cursor = caller.cursor;
  const os::Address stack_end = stack_end_for(cursor.sp);
  while (step != nullptr) {
    std::uint32_t path = step->path.load(std::memory_order_acquire);
    if (path == 0) [[unlikely]] {
      break;
    }
    path |= read_tag(*step, caller, resized);
    if (!os::unwind(cursor, cached_rule(*step), stack_end)) [[unlikely]] {
      cursor.pc = kEndOfStack;
    }
    step = steps.find({cursor.pc, path});
    if (const track::AccountId account = direct_account(step)) return account;
  }
  return 0;
}

track::AccountId account_by_walking(const os::Caller& caller, track::AccountId resized) {
  const Step* step = first_step(caller);
  track::AccountId account = direct_account(step);
  if (account == 0) account = known_account(step, caller, resized);
  return account != 0 ? account : learn_account(caller, resized);
}

void set_depth(int new_depth) {
  const os::Guard guard(os::Lock::classifier);
  if (std::exchange(depth, new_depth) != new_depth) forget_steps([](os::Address) { return true; });
}

void always_walk() {
  const os::Guard guard(os::Lock::classifier);
  walks_always = true;
  forget_steps([](os::Address) { return true; });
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
