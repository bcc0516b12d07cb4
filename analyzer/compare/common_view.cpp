#include "analyzer/compare/common_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "report/categories.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

// A category, the first long-term release that has it, and where those before it put the same memory.
struct Split {
  std::string_view name;
  int since_jdk;
  std::string_view earlier_name;
};

constexpr auto kSplits = std::to_array<Split>({
    {category::kOther, 11, category::kInternal},
    {"Logging", 11, category::kInternal},
    {"Arguments", 11, category::kInternal},
    {category::kSafepoint, 11, category::kInternal},
    {"Synchronization", 11, category::kInternal},
    {category::kMetaspace, 17, category::kClass},
    {"JVMCI", 17, category::kCompiler},
    {"Serviceability", 17, category::kInternal},
    {"Object Monitors", 17, category::kInternal},
    {"String Deduplication", 17, category::kGc},
    {"GCCardSet", 21, category::kGc},
});

Category* find(Snapshot& snapshot, std::string_view name) {
  const auto found = std::ranges::find(snapshot.categories, name, &Category::name);
  return found == snapshot.categories.end() ? nullptr : &*found;
}

// From "OpenJDK 64-Bit Server VM (21.0.10+7)". JDK 8's HotSpot calls itself 25.472-b08.
int version_in(std::string_view jvm) {
  const std::size_t start = jvm.find_first_of("0123456789", jvm.find(" VM "));
  if (start == std::string_view::npos) return 0;
  jvm.remove_prefix(start);
  if (jvm.starts_with("25.") && jvm.find("-b") != std::string_view::npos) return 8;
  int version = 0;
  std::from_chars(jvm.data(), jvm.data() + jvm.size(), version);
  return version;
}

// 8, 11, 17 or 21: the JDK whose categories the report has. 0 where that cannot be told.
int layout_of(Snapshot& snapshot) {
  if (snapshot.source == Source::memstat) {
    const int version = snapshot.process ? version_in(snapshot.process->jvm) : 0;
    return version >= 18 ? 21 : version >= 16 ? 17 : version >= 10 ? 11 : version > 0 ? 8 : 0;
  }
  const Category* classes = find(snapshot, category::kClass);
  if (classes == nullptr || !classes->classes) return 0;
  if (!classes->metadata) return 8;
  if (classes->metadata->free_bytes) return 11;
  return find(snapshot, "GCCardSet") != nullptr || classes->mmap.peak_bytes ? 21 : 17;
}

void add_peak(std::optional<Bytes>& peak, bool empty, const std::optional<Bytes>& other_peak,
              bool other_empty) {
  const bool known = (peak || empty) && (other_peak || other_empty) && (peak || other_peak);
  peak = known ? std::optional(peak.value_or(0) + other_peak.value_or(0)) : std::nullopt;
}

void add(Blocks& blocks, const Blocks& other) {
  add_peak(blocks.peak_bytes, blocks.bytes == 0, other.peak_bytes, other.bytes == 0);
  blocks.bytes += other.bytes;
  blocks.count += other.count;
}

void add(Space& space, const Space& other) {
  add_peak(space.peak_bytes, space.committed_bytes == 0, other.peak_bytes, other.committed_bytes == 0);
  space.reserved_bytes += other.reserved_bytes;
  space.committed_bytes += other.committed_bytes;
}

// True if either report had the category.
bool move_category(Comparison& comparison, std::string_view from, std::string_view to) {
  bool moved = false;
  for (Snapshot* snapshot : {&comparison.before, &comparison.after}) {
    Category* part = find(*snapshot, from);
    if (part == nullptr) continue;
    moved = true;
    Category* whole = find(*snapshot, to);
    if (whole == nullptr) {
      part->name = to;
      continue;
    }
    whole->reserved_bytes += part->reserved_bytes;
    whole->committed_bytes += part->committed_bytes;
    add(whole->malloc, part->malloc);
    add(whole->arena, part->arena);
    add(whole->mmap, part->mmap);
    std::erase_if(snapshot->categories, [&](const Category& category) { return category.name == from; });
  }
  for (SiteChange& site : comparison.sites) {
    if (site.category == from) site.category = to;
  }
  return moved;
}

void subtract_from_total(Snapshot& snapshot, Bytes reserved_bytes, Bytes committed_bytes) {
  snapshot.total = {snapshot.total.reserved_bytes - reserved_bytes,
                    snapshot.total.committed_bytes - committed_bytes};
  snapshot.total_malloc.reset();
  snapshot.total_mmap.reset();
}

void leave_out(Comparison& comparison, const std::set<std::string>& names, const std::string& reason) {
  if (names.empty()) return;
  std::vector<std::string> listed;
  for (const std::string& name : names) {
    comparison.left_out[name] = reason;
  }
  for (Snapshot* snapshot : {&comparison.before, &comparison.after}) {
    std::erase_if(snapshot->categories, [&](const Category& category) {
      if (!names.contains(category.name)) return false;
      subtract_from_total(*snapshot, category.reserved_bytes, category.committed_bytes);
      listed.push_back(fmt::format("{} ({})", category.name, format_size(category.committed_bytes)));
      return true;
    });
  }
  if (listed.empty()) return;
  comparison.notes.push_back(
      fmt::format("Left out, also of Total, since {}: {}.", reason, fmt::join(listed, ", ")));
}

void reduce_to_nmt(Comparison& comparison) {
  const bool ours_first = comparison.before.source == Source::memstat;
  std::set<std::string> unseen(kOwnCategories.begin(), kOwnCategories.end());
  for (const Category& category : (ours_first ? comparison.before : comparison.after).categories) {
    if (!is_hotspot_category(category.name)) unseen.insert(category.name);
  }
  leave_out(comparison, unseen,
            fmt::format("{} is the JVM's report, which cannot see such memory",
                        ours_first ? comparison.after_name : comparison.before_name));
  leave_out(comparison, {category::kNativeMemoryTracking}, "it is the cost of the JVM's own tracking");
  if (!comparison.sites.empty()) {
    comparison.sites.clear();
    comparison.notes.emplace_back("Call sites are left out: memstat and the JVM record different frames.");
  }
}

void undo_splits(Comparison& comparison, int older_jdk, int newer_jdk) {
  move_category(comparison, "Synchronizer", "Synchronization");
  std::map<std::string_view, std::vector<std::string_view>> moved;
  for (const Split& split : kSplits) {
    if (split.since_jdk <= older_jdk || split.since_jdk > newer_jdk) continue;
    if (move_category(comparison, split.name, split.earlier_name))
      moved[split.earlier_name].push_back(split.name);
    comparison.left_out[std::string(split.name)] =
        fmt::format("JDK {} counts it under {}", older_jdk, split.earlier_name);
  }
  comparison.left_out["Synchronizer"] = "later JDKs call it Synchronization";
  for (const auto& [name, parts] : moved) {
    comparison.notes.push_back(
        fmt::format("{} includes {}, as on JDK {}.", name, fmt::join(parts, ", "), older_jdk));
  }
}

// JDK 8 calls the whole of each stack committed, where later ones count its resident pages.
void reconcile_stacks(Comparison& comparison) {
  Category* before = find(comparison.before, category::kThread);
  Category* after = find(comparison.after, category::kThread);
  if (before == nullptr || after == nullptr) return;
  const auto is_whole = [](const Space& stack) { return stack.committed_bytes == stack.reserved_bytes; };
  if (is_whole(before->stack) == is_whole(after->stack)) return;
  Snapshot& snapshot = is_whole(before->stack) ? comparison.after : comparison.before;
  Category& thread = is_whole(before->stack) ? *after : *before;
  const Bytes untouched_bytes = thread.stack.reserved_bytes - thread.stack.committed_bytes;
  thread.stack = {thread.stack.reserved_bytes, thread.stack.reserved_bytes};
  thread.committed_bytes += untouched_bytes;
  subtract_from_total(snapshot, 0, -untouched_bytes);
  comparison.notes.emplace_back("Thread stacks count as wholly committed, as on JDK 8.");
}

// Otherwise a report would differ from itself at another scale.
void round_to_unit(Snapshot& snapshot, Bytes unit_bytes) {
  const auto round = [&](auto& amounts) {
    amounts.reserved_bytes = in_scale(amounts.reserved_bytes, unit_bytes) * unit_bytes;
    amounts.committed_bytes = in_scale(amounts.committed_bytes, unit_bytes) * unit_bytes;
  };
  round(snapshot.total);
  for (Category& category : snapshot.categories) {
    round(category);
    round(category.mmap);
    round(category.stack);
    for (Bytes* bytes : {&category.malloc.bytes, &category.arena.bytes}) {
      *bytes = in_scale(*bytes, unit_bytes) * unit_bytes;
    }
  }
}

}  // namespace

void reduce_to_common_view(Comparison& comparison) {
  const auto [older_jdk, newer_jdk] =
      std::minmax({layout_of(comparison.before), layout_of(comparison.after)});
  if (comparison.before.source != comparison.after.source) reduce_to_nmt(comparison);
  if (older_jdk != 0 && older_jdk != newer_jdk) undo_splits(comparison, older_jdk, newer_jdk);
  if (older_jdk == 8 && (newer_jdk != 8 || comparison.before.source != comparison.after.source)) {
    reconcile_stacks(comparison);
  }
  if (comparison.before.unit_bytes != comparison.after.unit_bytes) {
    round_to_unit(comparison.before, comparison.unit_bytes);
    round_to_unit(comparison.after, comparison.unit_bytes);
    if (comparison.unit_bytes > kKB) {
      comparison.notes.push_back(fmt::format("Amounts are rounded to 1{}, as in the coarser report.",
                                             scale_name(comparison.unit_bytes)));
    }
  }
}

}  // namespace memstat
