#include "analyzer/compare/subjects.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analyzer/compare/measure.hpp"
#include "analyzer/compare/names.hpp"
#include "analyzer/error.hpp"
#include "analyzer/read/nmt_names.hpp"
#include "report/categories.hpp"

namespace memstat {
namespace {

std::vector<std::string> present_names(const Comparison& comparison) {
  std::vector<std::string> names;
  names.reserve(comparison.categories.size());
  for (const CategoryChange& category : comparison.categories) {
    names.push_back(category.name);
  }
  return names;
}

std::vector<std::string> known_names() {
  std::vector<std::string> names(kOwnCategories.begin(), kOwnCategories.end());
  names.insert(names.end(), kHotSpotCategories.begin(), kHotSpotCategories.end());
  return names;
}

std::vector<std::string> matching(const Limit& limit, std::vector<std::string> names) {
  std::erase_if(names, [&](const std::string& name) { return !matches(limit.category, name); });
  return names;
}

// "Lib zstd" is more specific than "Lib *", and that more than "*".
std::size_t specificity(const std::string& category) {
  return is_pattern(category) ? category.size() - std::ranges::count(category, '*') : std::string::npos;
}

bool is_overridden(const Limit& pattern, const std::string& name, const Budget& budget) {
  return !pattern.from_flag && std::ranges::any_of(budget.limits, [&](const Limit& other) {
    return !other.from_flag && other.measure == pattern.measure && other.bound == pattern.bound &&
           specificity(other.category) > specificity(pattern.category) && matches(other.category, name);
  });
}

void refuse_left_out(const Limit& limit, const Comparison& comparison) {
  for (const auto& [name, reason] : comparison.left_out) {
    if (matches(limit.category, name)) {
      throw InputError(fmt::format("{}: {} cannot be compared, since {}", limit.origin, name, reason));
    }
  }
}

// Whether a limit on `typed` was probably meant for the category `name`.
bool is_near(std::string_view typed, std::string_view name) {
  const auto is_library = [](std::string_view one) { return matches("Lib *", one); };
  const auto stem = [&](std::string_view one) {
    return one.substr(is_library(one) ? kLibraryPrefix.size() : 0);
  };
  const bool is_known =
      std::ranges::any_of(known_names(), [&](const std::string& one) { return matches(typed, one); });
  if (is_known && (is_known_category(name) || is_library(name))) return false;
  // "Code Cache" is a category of the user's rules, and short names of libraries are all much alike.
  constexpr std::size_t kMostSlips = 2;
  constexpr std::size_t kShortName = 4;
  if (stem(typed).size() > stem(name).size() + kMostSlips) return false;
  const bool is_start = stem(name).size() > kShortName && stem(name).starts_with(stem(typed));
  if (is_library(typed) && stem(typed).size() <= kShortName && !is_start) return false;
  return (!is_library(typed) || is_library(name)) && resembles(stem(typed), stem(name));
}

// A slip in the budget, or a name that was altered in the report, would make the figure zero.
void refuse_near_name(const Limit& limit, const Budget& budget, const Comparison& comparison) {
  const auto is_in = [](const Snapshot& snapshot, std::string_view pattern) {
    return std::ranges::any_of(snapshot.categories,
                               [&](const Category& one) { return matches(pattern, one.name); });
  };
  if (is_in(comparison.after, limit.category)) return;
  for (const Category& category : comparison.after.categories) {
    const std::string& name = category.name;
    if (!is_near(limit.category, name)) continue;
    const bool has_own_limit = std::ranges::any_of(budget.limits, [&](const Limit& other) {
      return other.measure == limit.measure && other.bound == limit.bound && !is_pattern(other.category) &&
             matches(other.category, name);
    });
    if (has_own_limit || (is_in(comparison.before, limit.category) && is_in(comparison.before, name)))
      continue;
    throw InputError(fmt::format(
        "{0}: {1} has no category \"{2}\"; did you mean \"{3}\"? If they are two, give \"{3}\" a limit too",
        limit.origin, comparison.after_name, limit.category, name));
  }
}

// Where a JDK keeps the memory that the user will have meant.
std::string hint_for_absent(const std::string& name, const Comparison& comparison) {
  if (!is_hotspot_category(name) && comparison.after.source == Source::nmt) {
    return " The JVM's own reports cannot see such memory; memstat's dumps can.";
  }
  if (name == category::kOther) return " JDK 8 counts direct buffers under Internal.";
  if (name == category::kMetaspace) return " JDK 8 and 11 count it under Class.";
  return name == category::kThreadStack ? " Stacks count under Thread." : "";
}

}  // namespace

std::vector<std::string> subjects_of(const Limit& limit, const Budget& budget, const Comparison& comparison,
                                     std::vector<std::string>& notes) {
  if (matches(kTotal, limit.category)) return {std::string(kTotal)};
  const bool pattern = is_pattern(limit.category);
  std::vector<std::string> names = matching(limit, present_names(comparison));
  if (!names.empty()) {
    refuse_near_name(limit, budget, comparison);
    if (!pattern) return names;
    std::vector<std::string> skipped;
    std::erase_if(names, [&](const std::string& name) {
      if (is_overridden(limit, name, budget)) return true;
      if (limit.include_volatile || volatile_part(name) != VolatilePart::all) return false;
      skipped.push_back(name);
      return true;
    });
    if (!skipped.empty()) {
      notes.push_back(fmt::format("\"{}\" leaves out what differs between identical runs: {}.",
                                  limit.category, fmt::join(skipped, ", ")));
    }
    return names;
  }

  refuse_left_out(limit, comparison);
  const std::vector<std::string> known = matching(limit, known_names());
  if (known.empty() && !limit.optional && !matches(limit.category, "Lib *")) {
    std::vector<std::string> candidates = present_names(comparison);
    candidates.emplace_back(kTotal);
    std::ranges::copy(known_names(), std::back_inserter(candidates));
    throw InputError(fmt::format("{}: neither report has a category \"{}\"; did you mean \"{}\"?{}",
                                 limit.origin, limit.category, nearest_name(limit.category, candidates),
                                 limit.from_flag ? "" : " (optional = true allows its absence)"));
  }
  refuse_near_name(limit, budget, comparison);
  const std::string name = pattern || known.empty() ? limit.category : known[0];
  if (!limit.optional) {
    notes.push_back(fmt::format("Neither report has {}, so it counts as zero.{}", name,
                                hint_for_absent(name, comparison)));
  }
  return {name};
}

}  // namespace memstat
