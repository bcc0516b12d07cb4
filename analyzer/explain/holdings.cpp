#include "analyzer/explain/holdings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <ranges>
#include <span>
#include <tuple>

#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

// A healthy JVM loses some kilobytes.
constexpr Bytes kLeastLostBytes = kMB;
constexpr Bytes kLeastHeldBytes = 4 * kMB;
constexpr std::size_t kPathsShown = 3;
constexpr std::array kStates = {BlockState::held, BlockState::awaiting_gc, BlockState::lost};

using Rows = std::vector<Holder>;

Bytes sum_of(const Rows& rows) {
  Bytes bytes = 0;
  for (const Holder& row : rows) {
    bytes += row.bytes;
  }
  return bytes;
}

Rows in_state(Rows rows, BlockState state) {
  std::erase_if(rows, [&](const Holder& row) { return row.state != state; });
  return rows;
}

// Every JVM maps its own classes, over 100MB of which hardly any is read.
bool is_runtime_image(const Holder& row) {
  return std::ranges::any_of(row.path, [](const std::string& step) {
    return step == "libjimage.so" || step.starts_with("jdk.internal.jimage.");
  });
}

Rows rows_of(const Snapshot& dump, const Subject& subject) {
  Rows rows = dump.holders;
  std::erase_if(rows,
                [&](const Holder& row) { return !includes(subject, row.category) || is_runtime_image(row); });
  return rows;
}

// What each row has gained, largest first. What merely moved between the paths of one root is no gain.
Rows gains(const Rows& before, Rows after) {
  const auto key = [](const Holder& row) { return std::tie(row.state, row.category, row.holder, row.path); };
  const auto root_of = [](const Holder& row) { return std::pair(row.state, held_by(row)); };
  std::map<std::pair<BlockState, std::string>, Bytes> root_gains;
  for (const Holder& row : before) {
    root_gains[root_of(row)] -= row.bytes;
  }
  for (Holder& row : after) {
    root_gains[root_of(row)] += row.bytes;
    const auto old = std::ranges::find_if(before, [&](const Holder& each) { return key(each) == key(row); });
    if (old == before.end()) continue;
    row.bytes -= old->bytes;
    row.shared_bytes -= old->shared_bytes;
  }
  std::ranges::stable_sort(after, std::greater(), &Holder::bytes);
  for (Holder& row : after) {
    Bytes& left_bytes = root_gains[root_of(row)];
    row.bytes = std::max<Bytes>(0, std::min(row.bytes, left_bytes));
    left_bytes -= row.bytes;
  }
  std::erase_if(after, [](const Holder& row) { return row.bytes == 0; });
  return after;
}

// The rows of the root that has the most.
Rows of_largest_root(Rows rows) {
  std::map<std::string, Bytes> roots;
  for (const Holder& row : rows) {
    roots[held_by(row)] += row.bytes;
  }
  const auto largest = std::ranges::max_element(roots, {}, [](const auto& root) { return root.second; });
  std::erase_if(rows, [&](const Holder& row) { return held_by(row) != largest->first; });
  return rows;
}

// "313MB is held by Orders.exports"
std::string describe_state(const Rows& rows) {
  const Holder& largest = rows.front();
  const std::string size = format_size(sum_of(rows));
  if (largest.state == BlockState::lost) return size + " is lost: nothing points to it";
  if (largest.state == BlockState::awaiting_gc) return size + " awaits a collection";
  const std::string root = held_by(largest);
  if (largest.root == RootKind::native_memory)
    return fmt::format("{} may be held: {} has its address, but that can be a leftover", size, root);
  return root.empty() ? size + " is held" : fmt::format("{} is held by {}", size, root);
}

std::string advice_on(const Holder& row) {
  if (row.state == BlockState::lost)
    return "Nothing can free it now, not even a collection. Keep its address and free it, or close its "
           "owner, "
           "before dropping it.";
  if (row.state == BlockState::awaiting_gc)
    return "Its owners were dropped without being closed. Close or reuse them, and it no longer waits for "
           "the "
           "heap to fill.";
  const std::string root = held_by(row);
  const bool has_collection = std::ranges::any_of(row.entries, [](Count entries) { return entries != 0; });
  switch (row.root) {
    case RootKind::static_field:
    case RootKind::thread:
      return fmt::format("No collection frees it while {} leads to it. {}", root,
                         has_collection ? "Bound that collection, or remove each entry once it is done with."
                                        : "Release what is kept there, or bound it.");
    case RootKind::thread_local_variable:
      return fmt::format(
          "Each thread keeps its own in {}. Use fewer threads, keep less there, or call remove().",
          row.path.size() > 1 ? row.path[1] : root);
    case RootKind::jni_reference:
      return "Native code keeps the owner alive. Call DeleteGlobalRef once it is done with it.";
    case RootKind::library:
      return fmt::format(
          "{} still has it, as a cache or a list of what is open. Look for its limit, or its call "
          "to close.",
          root);
    default:
      return "";
  }
}

void add_paths(const Rows& rows, std::size_t most, std::vector<std::string>& sentences) {
  for (const Holder& row : rows | std::views::take(most)) {
    const std::string path = describe_path(row);
    if (path.empty() || path == held_by(row) || row.bytes < rows.front().bytes / 10) continue;
    const char* lead = row.state == BlockState::held ? "" : "The address is in a dead ";
    sentences.push_back(rows.size() == 1 ? lead + path
                                         : fmt::format("{}{} ({})", lead, path, format_size(row.bytes)));
    if (row.shared_bytes > row.bytes / 10) {
      sentences.push_back(fmt::format("That share is an estimate: other holders reach {} of it too.",
                                      format_size(row.shared_bytes)));
    }
  }
}

bool is_partial(const Snapshot* dump) {
  return dump->holder_search && dump->holder_search->partial;
}

// The pool that has most of the rows' memory, or null.
const BufferPool* pool_behind(const Snapshot& dump, const Rows& rows) {
  const auto pool = std::ranges::max_element(dump.buffer_pools, {}, &BufferPool::pooled_bytes);
  const bool is_direct =
      includes({category::kOther, category::kInternal, category::kJvm}, rows.front().category);
  return pool != dump.buffer_pools.end() && is_direct && pool->pooled_bytes >= sum_of(rows) / 2 ? &*pool
                                                                                                : nullptr;
}

void describe_pool(const BufferPool& pool, std::vector<std::string>& sentences, Finding& finding) {
  const Bytes live_bytes = sum_of(pool.live_buffers);
  const Bytes out_bytes = pool.handed_out_bytes.value_or(pool.pooled_bytes);
  sentences.push_back(
      fmt::format("The pool of {} has {}{}. Buffers that are still reachable have {}.", pool.name,
                  format_size(pool.pooled_bytes),
                  pool.handed_out_bytes ? ", and has handed out " + format_size(out_bytes) : "",
                  format_size(live_bytes)));
  if (live_bytes > out_bytes / 2 && live_bytes > pool.pooled_bytes / 10) {
    const Rows buffers = of_largest_root(pool.live_buffers);
    sentences.push_back("Of those, " + describe_state(buffers) + ".");
    add_paths(buffers, kPathsShown, sentences);
    if (const std::string root = held_by(buffers.front()); !root.empty()) {
      finding.held_by = root;
      finding.advice.insert(
          finding.advice.begin(),
          fmt::format("The buffers are not lost: {} keeps them. Bound what waits there.", root));
    }
  } else if (pool.handed_out_bytes && out_bytes - live_bytes > pool.pooled_bytes / 4) {
    sentences.push_back(fmt::format("So about {} is in buffers that were dropped without being released.",
                                    format_size(out_bytes - live_bytes)));
  }
}

// What the searches say of one subject.
class Holdings {
 public:
  // `searched` are the dumps that have holders. There is at least one.
  Holdings(const Facts& facts, const Subject& subject, std::span<const Snapshot* const> searched)
      : facts_(facts), subject_(subject), first_(*searched.front()), last_(last_useful(subject, searched)) {}

  void annotate(Finding& finding) const;
  std::optional<Finding> find(const Trend& trend, BlockState state) const;

 private:
  // A search that the process's end cut short says less than the one before.
  static const Snapshot& last_useful(const Subject& subject, std::span<const Snapshot* const> searched) {
    const Snapshot* best = searched.front();
    for (const Snapshot* dump : searched) {
      if (!is_partial(dump) || sum_of(rows_of(*dump, subject)) > sum_of(rows_of(*best, subject))) best = dump;
    }
    return *best;
  }

  void describe(const Rows& all, BlockState state, bool are_gains, Finding& finding) const;

  const Facts& facts_;
  Subject subject_;
  // They can be the same.
  const Snapshot& first_;
  const Snapshot& last_;
};

void Holdings::describe(const Rows& all, BlockState state, bool are_gains, Finding& finding) const {
  const Rows rows = of_largest_root(in_state(all, state));
  finding.state = name_of(state);
  if (const std::string root = held_by(rows.front()); !root.empty()) finding.held_by = root;
  // The holders have answered what a forced collection would.
  std::erase_if(finding.advice,
                [](const std::string& advice) { return advice.find("GC.run") != std::string::npos; });

  std::string lead = are_gains ? "Of what it gained" : "";
  if (&last_ != &facts_.last() && facts_.record.is_timed())
    lead += (are_gains ? " by " : "At ") + format_duration(facts_.record.time_of(last_));
  std::vector<std::string> sentences = {
      fmt::format("{}{}{}.", lead, lead.empty() ? "" : ", ", describe_state(rows))};
  const BufferPool* pool = state == BlockState::held ? pool_behind(last_, rows) : nullptr;
  // A pool's other paths differ only in which of its lists a chunk is on.
  add_paths(rows, pool != nullptr ? 1 : kPathsShown, sentences);
  if (pool != nullptr) {
    describe_pool(*pool, sentences, finding);
  } else {
    const std::string advice = advice_on(rows.front());
    if (!advice.empty() && !finding.levelled) finding.advice.push_back(advice);
  }
  finding.evidence.insert(finding.evidence.begin(), sentences.begin(), sentences.end());
}

void Holdings::annotate(Finding& finding) const {
  const bool is_live = finding.kind == FindingKind::growth || finding.kind == FindingKind::large ||
                       finding.kind == FindingKind::awaiting_gc;
  if (!is_live) return;
  Rows rows = rows_of(last_, subject_);
  const Rows gained = gains(rows_of(first_, subject_), rows);
  const bool are_gains =
      finding.kind == FindingKind::growth && !is_partial(&first_) && sum_of(gained) > finding.bytes / 4;
  if (are_gains) rows = gained;
  // The rest of it is HotSpot's own, came later, or was not reached.
  const Bytes now_bytes = committed_bytes(last_, subject_);
  if (rows.empty() || sum_of(rows) <= std::min(finding.bytes, now_bytes) / 4) return;
  const BlockState state =
      std::ranges::max(kStates, {}, [&](BlockState each) { return sum_of(in_state(rows, each)); });
  // Just after a collection, what is left says nothing about what had waited for it.
  if (finding.kind == FindingKind::awaiting_gc && state != BlockState::awaiting_gc) return;
  describe(rows, state, are_gains, finding);
}

std::optional<Finding> Holdings::find(const Trend& trend, BlockState state) const {
  Rows rows = in_state(rows_of(last_, subject_), state);
  // One dump of an untracked JVM has HotSpot's own blocks too, and a mapped file's size says little.
  std::erase_if(rows, [](const Holder& row) {
    return row.holder == "libjvm.so" || row.root == RootKind::native_memory;
  });
  const Bytes bytes = sum_of(rows);
  const bool is_lost = state == BlockState::lost;
  const Bytes all_bytes = sum_of(rows_of(last_, subject_));
  const Bytes least_bytes =
      is_lost ? kLeastLostBytes
              : std::max({kLeastHeldBytes, facts_.record.size_bytes() / 50, all_bytes / 10});
  if (bytes < least_bytes || (trend.memory == Memory::mapped && !is_lost)) return std::nullopt;

  const Culprit culprit = find_culprit(facts_.app, trend.subject, {&facts_.record.nothing(), &last_});
  const bool may_grow = facts_.record.is_one_moment() && bytes >= facts_.share_bytes(5);
  Finding finding{.kind = state == BlockState::awaiting_gc ? FindingKind::awaiting_gc : FindingKind::large,
                  .owner = rows.front().category,
                  .bytes = bytes,
                  .levelled = !is_lost && !may_grow && !facts_.is_near_limit,
                  .summary = fmt::format("{} has {}.", name_memory(trend, culprit), format_size(all_bytes)),
                  .rule = "holders"};
  // A stack is that of the whole category, so it is this state's only where that has most of it.
  if (bytes > all_bytes / 3 * 2) {
    name_site(culprit, finding);
    name_caller(facts_, culprit, finding);
    if (!finding.levelled)
      finding.advice = {has_jvm(last_) ? advice_from(culprit.library.leak, culprit)
                                       : culprit.library.leak_without_jvm};
  }
  describe(rows, state, false, finding);
  return finding;
}

void suggest_search(const Facts& facts, std::vector<Finding>& findings) {
  if (findings.empty() || facts.last().source != Source::memstat) return;
  Finding& first = findings.front();
  const Trend* trend = facts.trend_of(first.owner);
  if (first.kind == FindingKind::growth && !first.levelled && trend != nullptr &&
      is_applications(trend->memory)) {
    first.advice.emplace_back(
        "To see what keeps it, or that nothing does, explain a dump from `memstat dump PID --holders`.");
  }
}

}  // namespace

void add_holdings(const Facts& facts, std::vector<Finding>& findings, std::vector<std::string>& notes) {
  std::vector<const Snapshot*> dumps;
  for (const Snapshot& dump : facts.record.dumps()) {
    if (dump.holder_search) dumps.push_back(&dump);
  }
  if (dumps.empty()) return suggest_search(facts, findings);
  if (std::ranges::all_of(dumps, is_partial)) {
    notes.push_back(fmt::format("The search for holders is {}. So nothing is called lost.",
                                note_on(*dumps.back(), feature::kHolders).value_or("partial")));
  }
  for (Finding& finding : findings) {
    Holdings(facts, subject_of(finding.owner), dumps).annotate(finding);
  }
  for (const Trend& trend : facts.trends) {
    const Holdings holdings(facts, trend.subject, dumps);
    for (const BlockState state : kStates) {
      const auto tells_it = [&](const Finding& finding) {
        const bool is_same_kind =
            state == BlockState::awaiting_gc && finding.kind == FindingKind::awaiting_gc;
        return includes(trend.subject, finding.owner) && (finding.state == name_of(state) || is_same_kind);
      };
      std::optional<Finding> found =
          std::ranges::any_of(findings, tells_it) ? std::nullopt : holdings.find(trend, state);
      if (!found) continue;
      const auto comes_later = [&](const Finding& other) {
        return other.levelled != found->levelled ? other.levelled
                                                 : !other.bytes_per_second && other.bytes < found->bytes;
      };
      const auto place = std::ranges::find_if(findings, comes_later);
      findings.insert(place, std::move(*found));
    }
  }
}

}  // namespace memstat::explanation
