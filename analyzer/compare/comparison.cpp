#include "analyzer/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare/common_view.hpp"
#include "report/categories.hpp"

namespace memstat {
namespace {

constexpr std::size_t kCompilationsKept = 10;

std::vector<CategoryChange> pair_categories(const Snapshot& before, const Snapshot& after) {
  std::map<std::string, CategoryChange, decltype(&category_precedes)> by_name(category_precedes);
  for (const Category& category : before.categories) {
    by_name[category.name].before = category;
  }
  for (const Category& category : after.categories) {
    by_name[category.name].after = category;
  }
  std::vector<CategoryChange> changes;
  for (auto& [name, change] : by_name) {
    change.name = change.before.name = change.after.name = name;
    changes.push_back(std::move(change));
  }
  return changes;
}

// The name of a lambda's class holds an address.
std::string without_address(std::string method) {
  const std::size_t start = method.find("/0x");
  if (start != std::string::npos)
    method.erase(start, method.find_first_not_of("0123456789abcdef", start + 3) - start);
  return method;
}

std::map<std::pair<std::string, std::string>, Bytes> largest_by_method(const Snapshot& snapshot) {
  std::map<std::pair<std::string, std::string>, Bytes> largest;
  for (const auto* list : {&snapshot.compilations, &snapshot.running_compilations}) {
    for (const Compilation& compilation : *list) {
      Bytes& bytes = largest[{without_address(compilation.method), compilation.compiler}];
      bytes = std::max(bytes, compilation.peak_arena_bytes);
    }
  }
  return largest;
}

std::vector<CompilationChange> grown_compilations(const Comparison& comparison) {
  const auto earlier = largest_by_method(comparison.before);
  std::vector<CompilationChange> changes;
  for (const auto& [key, bytes] : largest_by_method(comparison.after)) {
    CompilationChange change{.method = key.first, .compiler = key.second, .after_bytes = bytes};
    if (const auto found = earlier.find(key); found != earlier.end()) change.before_bytes = found->second;
    if (change.growth_bytes() >= comparison.unit_bytes) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), &CompilationChange::growth_bytes);
  changes.resize(std::min(changes.size(), kCompilationsKept));
  return changes;
}

void compare_compilations(Comparison& comparison) {
  const bool before = has_compiler_statistics(comparison.before);
  const bool after = has_compiler_statistics(comparison.after);
  if (before && after) {
    comparison.compilations = grown_compilations(comparison);
  } else if (before || after) {
    comparison.notes.push_back(fmt::format("Compilations are left out: only {} lists them.",
                                           before ? comparison.before_name : comparison.after_name));
  }
}

Snapshot take_report(Report& report, Side side, Comparison& comparison) {
  comparison.retyping_error_bytes = std::max(comparison.retyping_error_bytes, report.retyping_error_bytes);
  take_sites(report.snapshot.sites, side, comparison.sites);
  report.snapshot.regions = std::vector<Region>();
  return std::move(report.snapshot);
}

}  // namespace

bool has_compiler_statistics(const Snapshot& snapshot) {
  return !snapshot.compilations.empty() || !snapshot.running_compilations.empty() ||
         !snapshot.compiler_totals.empty();
}

Comparer::Comparer(Report before) : comparison_{.before_name = before.name, .level = before.level} {
  comparison_.before = take_report(before, Side::before, comparison_);
}

Comparison Comparer::with(Report after) && {
  Comparison comparison = std::move(comparison_);
  const bool before_has_sites = !comparison.sites.empty();
  const bool after_has_sites = !after.snapshot.sites.empty();
  comparison.after_name = after.name;
  comparison.level = std::min(comparison.level, after.level);
  comparison.after = take_report(after, Side::after, comparison);
  comparison.unit_bytes = std::max(comparison.before.unit_bytes, comparison.after.unit_bytes);

  reduce_to_common_view(comparison);
  if (before_has_sites != after_has_sites && !comparison.sites.empty()) {
    comparison.sites.clear();
    comparison.notes.push_back(
        fmt::format("Call sites are left out: only {} lists them.",
                    before_has_sites ? comparison.before_name : comparison.after_name));
  }
  comparison.categories = pair_categories(comparison.before, comparison.after);
  match_sites(comparison.sites);
  compare_compilations(comparison);
  return comparison;
}

Comparison compare_with_baseline(Report diff) {
  Report baseline{.name = "the baseline of " + diff.name,
                  .snapshot = std::move(diff.baseline).value_or(Snapshot()),
                  .level = diff.level};
  return Comparer(std::move(baseline)).with(std::move(diff));
}

}  // namespace memstat
