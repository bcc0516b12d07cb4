// Classes or class loaders that pile up. A program that starts loads many classes, but each of them once.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <utility>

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
  const Snapshot* before = window.before;
  const Snapshot* after = window.after;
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

// Reflection and method handles make classes and loaders for as long as new code is reached, and then stop.
bool is_jdks(std::string_view name) {
  return name.starts_with("jdk.internal.reflect.") || name.starts_with("sun.reflect.") ||
         name.starts_with("java.lang.invoke.");
}

Count least_count(std::string_view name, Count least) {
  return is_jdks(name) ? std::max(10 * least, kManyAlike) : least;
}

Count loaders_in(const Snapshot& dump) {
  Count count = 0;
  for (const LoaderGroup& group : dump.class_loaders) {
    count += is_jdks(group.type) ? 0 : group.loaders;
  }
  return count;
}

// The course of the classes or, where the many of the start hide it, that of the loaders.
Rise count_rise(const Facts& facts, const Series& classes) {
  const Rise rise = facts.rise_of(classes, kSteadyLoaders);
  const Series by_dump = facts.record.series_of_dumps(loaders_in);
  const Rise loaders =
      lasting_rise(between(by_dump, std::max(facts.warm_ns, facts.record.start_ns()), facts.record.end_ns()));
  return !rise.keeps_pace && loaders.keeps_pace && loaders.amount() >= kSteadyLoaders
             ? measured_in(classes, loaders)
             : rise;
}

// The type of loader or the name of class that accounts for the new classes, if one does.
std::optional<std::string> prevailing_kind(const Gain& gain, Count classes, bool keeps_coming) {
  for (const LoaderGroup& group : gain.loaders) {
    const bool is_steady = keeps_coming && !group.type.empty();
    if (is_steady && group.loaders >= least_count(group.type, kManyLoaders)) return group.type;
    if (group.loaders >= least_count(group.type, is_steady ? kSteadyLoaders : kManyLoaders) &&
        std::max(group.loaders, group.classes) >= classes / (is_steady ? 4 : 2)) {
      return group.type;
    }
  }
  if (gain.classes.empty()) return std::nullopt;
  const ClassGroup& group = gain.classes.front();
  const Count least = least_count(group.name, keeps_coming ? kSteadyAlike : kManyAlike);
  return group.classes >= std::max(least, classes / 2) ? std::optional(group.name) : std::nullopt;
}

bool exceeds_allowance(const Facts& facts, const Rise& rise) {
  const Bytes bytes = !facts.record.is_timed()               ? kYoungBytes / 2
                      : rise.from.time_ns < kLongestWarmUpNs ? kYoungBytes
                                                             : kLaterBytes;
  return rise.amount() >= std::max(bytes, facts.least_bytes(rise));
}

Count classes_gained(Window window) {
  const auto classes_in = [](const Snapshot* dump) {
    return category_in(*dump, category::kClass).classes.value_or(ClassCounts()).total;
  };
  return classes_in(window.after) - classes_in(window.before);
}

}  // namespace

std::vector<Finding> rules::classes(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kClass);
  if (trend == nullptr) return {};
  const Series counts = facts.record.series([](const TimelinePoint& point) { return point.classes; });
  const Rise count = count_rise(facts, counts);
  const bool is_late = exceeds_allowance(facts, trend->late_rise);
  // Metaspace is committed in steps, so a slow leak shows better in the count.
  const bool goes_by_count = !is_late && count.keeps_pace && !trend->rise.keeps_pace;
  const Rise rise = goes_by_count                        ? measured_in(trend->bytes, count)
                    : is_late && !trend->rise.keeps_pace ? trend->late_rise
                                                         : trend->rise;
  if (!goes_by_count && (rise.amount() < kMB || facts.is_start_up(rise))) return {};

  // The classes of the start are all different, so those of the second half tell whether one kind prevails.
  const Count recent = counts.back().amount - amount_at(counts, rise.to.time_ns - rise.duration_ns() / 2);
  // Where classes are seen to be unloaded, those that wait for it prove nothing.
  const bool come_and_go =
      largest_fall(counts).amount() >= std::max(kSteadyLoaders, recent) && !count.keeps_pace;
  const auto kind_in = [&](Window each) -> std::optional<std::string> {
    if (come_and_go) return std::nullopt;
    const Count all = classes_gained(each);
    return prevailing_kind(gain_in(each), rise.keeps_pace ? std::min(all, 2 * recent) : all, rise.keeps_pace);
  };
  Window window = goes_by_count ? facts.window_of(counts, count) : facts.window_of(trend->bytes, rise);
  // Dumps that are close together show too few.
  if (!kind_in(window) && rise.keeps_pace && facts.record.has_start())
    window.before = &facts.record.nothing();
  const std::optional<std::string> kind = kind_in(window);
  const Gain gain = gain_in(window);
  if (!kind && !is_late && !(exceeds_allowance(facts, rise) && !facts.is_levelled(rise))) return {};

  // Metaspace's few large pieces go to whoever comes when it is full, but each class has small blocks of its
  // own.
  const Culprit culprit = find_culprit(facts.app, trend->subject, window, Measure::blocks, kind.value_or(""));
  Finding finding = describe_rise(facts, trend->owner, "The memory of classes (Class and Metaspace)", rise);
  describe_gain(gain, classes_gained(window), finding);
  if (const auto& metadata = category_in(facts.last(), category::kClass).metadata) {
    finding.evidence.push_back(fmt::format("{} of the {} of metadata is in use.",
                                           format_size(metadata->used_bytes),
                                           format_size(metadata->committed_bytes)));
  }
  if (const std::optional<Count> old = facts.record.old_collections_since(rise.from.time_ns);
      old && !finding.levelled && !gain.loaders.empty() && gain.loaders.front().loaders >= kSteadyLoaders) {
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
