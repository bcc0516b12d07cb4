#include "shim/hotspot/java/caller_list.hpp"

#include <algorithm>
#include <map>

#include "shim/classify/jvm.hpp"
#include "shim/track/mappings.hpp"
#include "shim/track/threads.hpp"

namespace memstat::hotspot::java {
namespace {

// A dump is often taken when memory is short.
constexpr std::size_t kMostListedCallers = 1000;
constexpr std::size_t kMostListedFrames = 20'000;

struct Row {
  const Interned* stack;
  track::CategoryId category;
  // A mapping has none.
  std::optional<track::PoolId> pool;
  auto operator<=>(const Row&) const = default;
};

struct Estimate {
  double bytes = 0;
  double count = 0;

  void add(track::Amount amount, double bytes_weight = 1, double count_weight = 1) {
    bytes += static_cast<double>(amount.bytes) * bytes_weight;
    count += static_cast<double>(amount.count) * count_weight;
  }
};

using Sums = std::map<Row, Estimate>;

// Calls visit(key, the blocks that were chosen, how many others each of them stands for).
template <typename Visit>
void for_each_with_blocks(const CallerTable& table, const track::Readings& readings, Visit visit) {
  for (CallerId id = CallerTable::kFirstId; id < table.end(); ++id) {
    const CallerKey* key = table.key_of(id);
    const track::AccountId account = table.account_of(id);
    if (key == nullptr || account == 0 || account >= readings.accounts.size()) continue;
    const track::Amount chosen = readings.accounts[account];
    if (chosen.count != 0) visit(*key, chosen, static_cast<double>((1 << key->halvings) - 1));
  }
}

// The blocks that were passed over are in their site's own account, so their sum is known exactly. Scaling
// the estimates to it takes out their common error, unless the samples are so few that they say little about
// it.
double correction(std::int64_t exact, double estimated) {
  constexpr double kLargest = 4;
  return estimated == 0 ? 0 : std::min(static_cast<double>(exact) / estimated, kLargest);
}

// True where load has made some of them estimates.
bool add_blocks(const CallerTable& table, const track::Readings& readings, Sums& sums) {
  std::map<track::AccountId, Estimate> passed_over;
  for_each_with_blocks(table, readings, [&](const CallerKey& key, track::Amount chosen, double others) {
    passed_over[key.site_account].add(chosen, others, others);
  });
  bool is_estimated = false;
  for_each_with_blocks(table, readings, [&](const CallerKey& key, track::Amount chosen, double others) {
    if (key.stack->size == 0) return;
    const track::AccountKey& site = track::ledger.accounts[key.site_account].key;
    const track::Amount exact = readings.accounts[key.site_account];
    const Estimate& estimated = passed_over[key.site_account];
    sums[{key.stack, track::category_of(key.site_account), site.pool}].add(
        chosen, 1 + others * correction(exact.bytes, estimated.bytes),
        1 + others * correction(exact.count, estimated.count));
    const auto wish = static_cast<classify::jvm::StackWish>(site.java_stack);
    is_estimated = is_estimated || (others != 0 && wish != classify::jvm::StackWish::now_and_then);
  });
  return is_estimated;
}

void add_mappings(const CallerTable& table, Sums& sums) {
  for (const track::Range& range : track::copy_ranges()) {
    const CallerKey* key = range.committed ? table.key_of(range.owner.java_stack) : nullptr;
    if (key == nullptr || key->stack->size == 0) continue;
    const track::CategoryId category = track::ledger.sites[range.owner.site].category;
    // Whoever happens to make the JVM's heap or code cache grow is not to blame for it.
    const std::string_view name = track::category_names[category];
    const bool is_the_jvms = range.owner.rule != track::CommitRule::accessible;
    if (is_the_jvms && name != category::kMetaspace && name != category::kClass) continue;
    sums[{key->stack, category}].add({static_cast<Bytes>(range.end - range.start), 1});
  }
}

// libm is not linked.
std::int64_t rounded(double amount) {
  return (static_cast<std::int64_t>(2 * amount) + 1) / 2;
}

JavaCaller to_caller(const Row& row, const Estimate& estimate) {
  JavaCaller caller{.category = std::string(track::category_names[row.category]),
                    .thread_pool = std::string(row.pool ? track::pool_names[*row.pool] : ""),
                    .bytes = rounded(estimate.bytes),
                    .count = rounded(estimate.count)};
  for (const Interned* frame : row.stack->items<Interned*>()) {
    caller.frames.emplace_back(frame->text());
  }
  return caller;
}

}  // namespace

void list_callers(const CallerTable& table, const track::Readings& readings, Snapshot& snapshot) {
  const auto note = [&](std::string reason) {
    snapshot.notes.push_back({feature::kJavaStacks, std::move(reason)});
  };
  Sums sums;
  if (add_blocks(table, readings, sums)) {
    note("estimated: some blocks came too fast to name each, so their callers' shares are from a sample");
  }
  add_mappings(table, sums);

  std::vector<std::pair<Row, Estimate>> ranked(sums.begin(), sums.end());
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& entry) { return entry.second.bytes; });
  std::size_t frames = 0;
  for (const auto& [row, estimate] : ranked) {
    const std::size_t listed = snapshot.java_callers.size();
    if (listed == kMostListedCallers || frames >= kMostListedFrames) {
      return note("only the largest " + std::to_string(listed) + " of " + std::to_string(ranked.size()) +
                  " are listed");
    }
    frames += snapshot.java_callers.emplace_back(to_caller(row, estimate)).frames.size();
  }
}

}  // namespace memstat::hotspot::java
