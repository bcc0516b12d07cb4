#include "shim/hotspot/java/callers.hpp"

#include "shim/hotspot/java/caller_list.hpp"
#include "shim/hotspot/java/sampler.hpp"
#include "shim/hotspot/java/stacks.hpp"
#include "shim/os/lock.hpp"

namespace memstat::hotspot::java {
namespace {

using classify::jvm::StackWish;

// One block in about 16 KB, for StackWish::now_and_then.
constexpr int kOccasionalLevel = 15;
// As Walker::effort: what any walk costs, and how many times more it costs to name the frames.
constexpr int kEffortOfStart = 3;
constexpr int kTimesDearerToName = 4;

// Sites that meet here share a budget.
constinit std::array<Sampler, 512> samplers{};
constinit std::atomic<CallerTable*> the_table{nullptr};
constinit std::atomic<bool> has_lost_stacks{false};

struct Request {
  StackWish wish;
  track::AccountId site_account;
  std::uint32_t halvings;
  std::int64_t now_ns = os::clock_ns();
};

// Null where memory has run out, and in a child that was forked while the table was being changed.
CallerTable* locked_table(const os::Guard& guard) {
  static constinit bool is_torn = false;
  is_torn = is_torn || guard.torn_by_fork();
  if (is_torn) return nullptr;
  if (the_table == nullptr) the_table = static_cast<CallerTable*>(os::map_pages(sizeof(CallerTable)));
  return the_table;
}

// Without a layout, the caller has no frames. Such callers keep the blocks that have no Java stack apart from
// those that were passed over.
[[gnu::noinline]] CallerId learn_caller(const Request& request, const Layout* layout, std::uint64_t hash) {
  const os::Guard guard(os::Lock::java_stacks);
  CallerTable* table = locked_table(guard);
  if (table == nullptr) return 0;
  table->drop_dead_now_and_then(request.now_ns);
  const auto add = [&](Interned* stack, std::size_t limit) {
    return table->find_or_add({stack, request.site_account, request.halvings}, limit);
  };
  const auto add_frameless = [&] { return add(table->texts().keep(""), CallerTable::kMostIds); };

  // Classes live long and come from countless stacks, so they get only half of the room. Short stacks are
  // fewer, which makes the last quarter last.
  const std::size_t limit = CallerTable::kMostCallers / (request.wish == StackWish::now_and_then ? 2 : 1);
  const std::size_t whole_frames = table->size() < limit * 3 / 4 ? kWholeFrames : 0;
  const CallerId id =
      layout == nullptr ? add_frameless() : add(name_stack(*layout, table->texts(), whole_frames), limit);
  if (id == 0) {
    has_lost_stacks = true;
    return add_frameless();
  }
  table->cache(hash, id);
  return id;
}

// Adds what it cost to `effort`.
CallerId current_caller(const Request& request, int& effort) {
  readable_pages.set_time(request.now_ns);
  const Layout* known = layout();
  const Trace trace = known == nullptr ? Trace() : trace_stack(*known);
  effort += trace.effort;
  const bool is_wanted = trace.is_in_native_method || request.wish != StackWish::in_native_method;
  const bool has_frames = trace.effort != 0 && is_wanted;
  if (!has_frames && request.site_account == 0) return 0;

  const std::uint64_t hash =
      (has_frames ? Hash(trace.hash) : Hash()).add(request.site_account).add(request.halvings).value();
  const CallerTable* table = the_table.load(std::memory_order_acquire);
  if (const CallerId id = table == nullptr ? 0 : table->cached(hash)) return id;
  effort *= kTimesDearerToName;
  return learn_caller(request, has_frames ? known : nullptr, hash);
}

Sampler& sampler_of(track::AccountId account) {
  return samplers[account % samplers.size()];
}

int least_level(StackWish wish) {
  return wish == StackWish::now_and_then ? kOccasionalLevel : 0;
}

[[gnu::noinline]] track::AccountId name_if_chosen(track::AccountId account, std::size_t bytes, StackWish wish,
                                                  std::uint32_t lot) {
  Sampler& sampler = sampler_of(account);
  const std::optional<int> halvings = sampler.choose(lot, bytes, least_level(wish));
  if (!halvings) return account;
  const Request request{wish, account, static_cast<std::uint32_t>(*halvings)};
  int effort = kEffortOfStart;
  const CallerId id = current_caller(request, effort);
  sampler.spend(request.now_ns, effort);
  return id == 0 ? account : the_table.load()->account_of(id);
}

[[gnu::noinline, gnu::cold]] track::AccountId sample_first_block(track::AccountId account, std::size_t bytes,
                                                                 StackWish wish) {
  Sampler::seed();
  return name_if_chosen(account, bytes, wish, Sampler::draw_lot());
}

}  // namespace

constinit bool names_callers = false;

void start_naming_callers() {
  names_callers = true;
}

track::AccountId sample_block(track::AccountId account, std::size_t bytes, StackWish wish) {
  if (!Sampler::is_seeded()) return sample_first_block(account, bytes, wish);
  const std::uint32_t lot = Sampler::draw_lot();
  if (sampler_of(account).passes_over(lot, bytes, least_level(wish))) return account;
  return name_if_chosen(account, bytes, wish, lot);
}

// The system call costs more than the walk, so mappings are never sampled.
StackId stack_of_mapping(os::Address return_address) {
  const LibJvm* jvm = libjvm();
  if (jvm == nullptr || !jvm->is_hotspot()) return 0;
  const bool is_the_jvms = jvm->module->placement.contains(return_address);
  int effort = 0;
  return current_caller({is_the_jvms ? StackWish::now_and_then : StackWish::always, 0, 0}, effort);
}

void add_callers(Snapshot& snapshot, const track::Readings& readings) {
  const LibJvm* jvm = libjvm();
  if (!names_callers || jvm == nullptr) return;
  const auto note = [&](const char* reason) { snapshot.notes.push_back({feature::kJavaStacks, reason}); };
  if (!jvm->is_hotspot()) return note("this JVM is not HotSpot, so none are recorded");
  if (is_layout_unknown()) return note("this JVM's frames are not laid out as memstat expects");
  if (has_lost_stacks) note("too many of them held memory at once, so some were not recorded");
  const os::Guard guard(os::Lock::java_stacks);
  if (const CallerTable* table = the_table == nullptr ? nullptr : locked_table(guard)) {
    list_callers(*table, readings, snapshot);
  }
}

}  // namespace memstat::hotspot::java
