// Classes or class loaders that pile up. A program that starts loads many classes, but each of them once.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

constexpr Count kManyLoaders = 200;
constexpr Count kManyAlike = 2000;
// Enough, where they keep coming.
constexpr Count kSteadyLoaders = 20;
constexpr Count kSteadyAlike = 300;
constexpr Bytes kYoungBytes = 128 * kMB;
constexpr Bytes kLaterBytes = 16 * kMB;
constexpr std::size_t kTypesNamed = 4;

// What there is more of, most first.
struct Gain {
  std::vector<LoaderGroup> loaders;
  std::vector<ClassGroup> classes;
};

template <class Group, class Key, class Subtract>
std::vector<Group> gained(std::vector<Group> after, const std::vector<Group>& before, Key key,
                          Count Group::*count, Subtract subtract) {
  for (Group& group : after) {
    const auto old = std::ranges::find(before, key(group), key);
    if (old != before.end()) subtract(group, *old);
  }
  std::erase_if(after, [&](const Group& group) { return group.*count <= 0; });
  std::ranges::stable_sort(after, std::greater(), count);
  return after;
}

// A dump without loaders' types still has a call site for HotSpot's record of each.
Count loaders_by_site(const Snapshot& dump) {
  Count count = 0;
  for (const Site& site : dump.sites) {
    if (site.malloc && std::ranges::any_of(site.frames, [](const Frame& frame) {
          return frame.function.starts_with("ClassLoaderDataGraph::add");
        })) {
      count = std::max(count, site.malloc->count);
    }
  }
  return count;
}

Gain gain_in(Window window) {
  const auto& [before, after] = window;
  Gain gain{gained(
                after->class_loaders, before->class_loaders,
                [](const LoaderGroup& group) { return group.type; }, &LoaderGroup::loaders,
                [](LoaderGroup& group, const LoaderGroup& old) {
                  group.loaders -= old.loaders;
                  group.classes -= old.classes;
                }),
            gained(
                after->class_groups, before->class_groups,
                [](const ClassGroup& group) { return std::pair(group.name, group.loader_type); },
                &ClassGroup::classes,
                [](ClassGroup& group, const ClassGroup& old) { group.classes -= old.classes; })};
  const Count untyped = loaders_by_site(*after) - loaders_by_site(*before);
  if (after->class_loaders.empty() && untyped > 0) gain.loaders.push_back({.loaders = untyped});
  return gain;
}

void describe_gain(const Gain& gain, Count classes, Finding& finding) {
  Count loaders = 0;
  std::vector<std::string> types;
  for (const LoaderGroup& group : gain.loaders) {
    loaders += group.loaders;
    if (!group.type.empty() && types.size() < kTypesNamed &&
        group.loaders >= std::max<Count>(loaders / 10, 2)) {
      types.push_back(fmt::format("{} {}", group.loaders, group.type));
    }
  }
  if (classes > 0 || loaders > 0) {
    finding.evidence.push_back(
        fmt::format("There are {} more classes{}{}{}.", std::max<Count>(classes, 0),
                    loaders > 1 ? fmt::format(", and {} more class loaders", loaders) : "",
                    types.empty() ? "" : ": ", fmt::join(types, ", ")));
  }
  if (!gain.classes.empty() && gain.classes.front().classes >= classes / 10) {
    const ClassGroup& group = gain.classes.front();
    finding.evidence.push_back(
        fmt::format("{} of the classes are named {}, and belong to {} {}.", group.classes, group.name,
                    loaders < group.classes / 10 ? "a long-lived" : "loaders of type", group.loader_type));
  }
}

bool exceeds_allowance(const Facts& facts, const Rise& rise) {
  const Bytes bytes = !facts.record.is_timed()               ? kYoungBytes / 2
                      : rise.from.time_ns < kLongestWarmUpNs ? kYoungBytes
                                                             : kLaterBytes;
  return rise.amount() >= std::max(bytes, facts.least_bytes(rise));
}

Count classes_in(const Snapshot& dump) {
  return category_in(dump, category::kClass).classes.value_or(ClassCounts()).total;
}

}  // namespace

std::vector<Finding> rules::classes(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kClass);
  if (trend == nullptr) return {};
  const bool is_late = exceeds_allowance(facts, trend->late_rise) && !trend->rise.keeps_pace;
  const Rise& rise = is_late ? trend->late_rise : trend->rise;
  if (rise.amount() < kMB || facts.is_start_up(rise)) return {};
  const Window window = facts.window_of(trend->bytes, rise);
  const Gain gain = gain_in(window);

  // The classes of the start are all different, so those of the second half tell whether one kind prevails.
  const Series counts = facts.record.series([](const TimelinePoint& point) { return point.classes; });
  const Count recent = counts.back().amount - amount_at(counts, rise.to.time_ns - rise.duration_ns() / 2);
  const bool keeps_coming = rise.keeps_pace || facts.rise_of(counts, kSteadyAlike).keeps_pace;
  const Count all = classes_in(*window.after) - classes_in(*window.before);
  const Count half = (keeps_coming ? std::min(all, 2 * recent) : all) / 2;
  const bool has_many_loaders = std::ranges::any_of(gain.loaders, [&](const LoaderGroup& group) {
    return group.loaders >= (keeps_coming && !group.type.empty() ? kSteadyLoaders : kManyLoaders) &&
           std::max(group.loaders, group.classes) >= half;
  });
  const bool has_many_alike =
      !gain.classes.empty() &&
      gain.classes.front().classes >= std::max(keeps_coming ? kSteadyAlike : kManyAlike, half);
  const bool is_too_large = is_late || exceeds_allowance(facts, trend->late_rise) ||
                            (exceeds_allowance(facts, rise) && !facts.is_levelled(rise));
  if (!has_many_loaders && !has_many_alike && !is_too_large) return {};

  const std::string hint = has_many_loaders ? gain.loaders.front().type
                           : has_many_alike ? gain.classes.front().name
                                            : "";
  const Culprit culprit = find_culprit(facts.app, trend->subject, window, Measure::bytes, hint);
  Finding finding = describe_rise(facts, trend->owner, "The memory of classes (Class and Metaspace)", rise);
  describe_gain(gain, all, finding);
  if (const auto& metadata = category_in(facts.last(), category::kClass).metadata) {
    finding.evidence.push_back(fmt::format("{} of the {} of metadata is in use.",
                                           format_size(metadata->used_bytes),
                                           format_size(metadata->committed_bytes)));
  }
  if (const std::optional<Count> old = facts.record.old_collections_since(rise.from.time_ns);
      old && !finding.levelled) {
    finding.evidence.push_back(
        *old > 0
            ? fmt::format("It has outlived {} of the old generation.", counted(*old, "collection"))
            : "Only a collection of the old generation unloads classes, and none has run since it began.");
  }
  name_caller(facts, culprit, finding);
  advise(facts, culprit, finding);
  finding.specificity = Specificity::specific;
  finding.covers = {category::kSymbol,  category::kCode, category::kInternal,
                    category::kMemstat, "Module",        "Synchronization"};
  return {finding};
}

}  // namespace memstat::explanation
