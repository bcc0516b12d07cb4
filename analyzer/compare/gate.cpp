#include "analyzer/compare/gate.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "analyzer/compare/conditions.hpp"
#include "analyzer/compare/measure.hpp"
#include "analyzer/compare/names.hpp"
#include "analyzer/compare/subjects.hpp"
#include "analyzer/error.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

constexpr std::size_t kCulpritsShown = 5;
constexpr std::size_t kCallersShown = 3;

std::int64_t amount_of(const SiteUsage& usage, Measure measure) {
  if (measure == Measure::blocks) return usage.blocks;
  // Each new thread reserves a stack.
  return measure == Measure::committed ? usage.committed_bytes : usage.reserved_bytes;
}

// Whether the site's memory is part of the subject's figure.
bool counts_towards(const SiteChange& site, std::string_view subject, bool steady) {
  const std::string_view category =
      site.category == category::kThreadStack ? category::kThread : std::string_view(site.category);
  if (subject != kTotal && subject != category) return false;
  const VolatilePart part = steady ? volatile_part(category) : VolatilePart::none;
  return part != VolatilePart::all && !(part == VolatilePart::mappings && site.is_mapping);
}

bool is_ignored_by(const IgnoredSite& rule, const SiteChange& site, const std::vector<Frame>& frames) {
  return matches(rule.category, site.category) && std::ranges::any_of(frames, [&](const Frame& frame) {
           const std::string_view function = frame.function;
           return matches(rule.pattern, function) || matches(rule.pattern, without_parameters(function)) ||
                  matches(rule.pattern, frame.library);
         });
}

// The result of `measure`, whose failure becomes an error that names the limit and the report.
std::int64_t measured(const std::string& origin, const std::string& report, const auto& measure) {
  try {
    return measure();
  } catch (const Unmeasurable& error) {
    throw InputError(fmt::format("{}: cannot be checked, since {} {}", origin, report, error.what()));
  }
}

class Gate {
 public:
  Gate(const Comparison& comparison, const Budget& budget)
      : comparison_(comparison), budget_(budget), is_ignored_(comparison.sites.size()) {
    find_ignored_sites();
  }

  Verdict run(const FrameChoice& choose) && {
    if (!budget_.empty()) refuse_wrapper_dump();
    for (const Limit& limit : budget_.limits) {
      for (const std::string& subject : subjects_of(limit, budget_, comparison_, verdict_.notes)) {
        verdict_.checks.push_back(check(limit, subject));
      }
    }
    if (budget_.compilation) verdict_.checks.push_back(check_compilations(*budget_.compilation));
    if (verdict_.checks.empty() && !budget_.empty()) {
      throw InputError(budget_.limits[0].origin +
                       ": no category is left to check; set include_volatile = true");
    }
    if (choose && verdict_.failures() > 0)
      add_callers(match_callers(comparison_.before, comparison_.after, choose));
    std::ranges::stable_sort(verdict_.checks, std::greater(), &Check::failed);
    std::set<std::string> seen;
    std::erase_if(verdict_.notes, [&](const std::string& note) { return !seen.insert(note).second; });
    return std::move(verdict_);
  }

  Check measure(const Limit& limit, const std::string& subject) const {
    Check check{.subject = subject, .limit = limit, .allowed = limit.amount};
    const bool steady = is_steady(limit, subject);
    if (steady) check.without = describe_volatile(subject, limit.measure);
    const auto figure = [&](const Snapshot& snapshot, const std::string& report) {
      return measured(limit.origin, report, [&] {
        return limit.bound == Bound::peak ? peak_of(snapshot, subject)
                                          : measure_of(snapshot, subject, limit.measure, steady);
      });
    };
    if (limit.bound == Bound::growth) check.before = figure(comparison_.before, comparison_.before_name);
    check.after = figure(comparison_.after, comparison_.after_name);
    if (limit.bound != Bound::peak) subtract_ignored_sites(check, steady);
    return check;
  }

 private:
  // A launch script's own dump is within any limit that was meant for its JVM.
  void refuse_wrapper_dump() const {
    const auto& before = comparison_.before.process;
    const auto& after = comparison_.after.process;
    if (!before || !after || before->jvm.empty() || !after->jvm.empty()) return;
    throw InputError(fmt::format(
        "{}: a dump of {}, which runs no JVM, but {} is a JVM's; a child's dump has its pid in its name",
        comparison_.after_name, after->program, comparison_.before_name));
  }

  void find_ignored_sites() {
    const std::vector<IgnoredSite>& rules = budget_.ignored_sites;
    if (rules.empty()) return;
    if (comparison_.sites.empty()) {
      verdict_.notes.emplace_back("No site is ignored: that takes two reports that list call sites.");
      return;
    }
    std::vector<SiteChange> sums(rules.size());
    for (std::size_t index = 0; index < comparison_.sites.size(); ++index) {
      const SiteChange& site = comparison_.sites[index];
      const std::vector<Frame> frames = site.frames();
      const auto rule = std::ranges::find_if(
          rules, [&](const IgnoredSite& one) { return is_ignored_by(one, site, frames); });
      if (rule == rules.end()) continue;
      is_ignored_[index] = true;
      sums[rule - rules.begin()].before += site.before;
      sums[rule - rules.begin()].after += site.after;
    }
    for (std::size_t index = 0; index < rules.size(); ++index) {
      const SiteChange& sum = sums[index];
      verdict_.notes.push_back(
          sum.before == SiteUsage{} && sum.after == SiteUsage{}
              ? fmt::format("No site matches \"{}\", which the budget ignores.", rules[index].pattern)
              : fmt::format("Ignored: {} ({}) at \"{}\": {}", format_size(sum.after.committed_bytes),
                            format_size_change(sum.growth_bytes()), rules[index].pattern,
                            rules[index].reason));
    }
  }

  void subtract_ignored_sites(Check& check, bool steady) const {
    if (check.limit.from_flag || check.limit.measure == Measure::threads || budget_.ignored_sites.empty())
      return;
    SiteUsage before;
    SiteUsage after;
    for (std::size_t index = 0; index < is_ignored_.size(); ++index) {
      if (!is_ignored_[index] || !counts_towards(comparison_.sites[index], check.subject, steady)) continue;
      before += comparison_.sites[index].before;
      after += comparison_.sites[index].after;
    }
    if (before == SiteUsage{} && after == SiteUsage{}) return;
    check.before -= std::min(check.before, amount_of(before, check.limit.measure));
    check.after -= std::min(check.after, amount_of(after, check.limit.measure));
    check.without += check.without.empty() ? "ignored sites" : "; ignored sites";
  }

  std::vector<SiteChange> grown_sites(const Check& check, bool steady) const {
    const Measure measure = check.limit.measure;
    const std::string_view subject =
        measure == Measure::threads ? category::kThread : std::string_view(check.subject);
    std::multimap<std::int64_t, const SiteChange*, std::greater<>> largest;
    for (std::size_t index = 0; index < is_ignored_.size(); ++index) {
      const SiteChange& site = comparison_.sites[index];
      const std::int64_t growth = amount_of(site.after, measure) - amount_of(site.before, measure);
      if (growth <= 0 || !counts_towards(site, subject, steady) ||
          (is_ignored_[index] && !check.limit.from_flag))
        continue;
      largest.emplace(growth, &site);
      if (largest.size() > kCulpritsShown) largest.erase(std::prev(largest.end()));
    }
    std::vector<SiteChange> sites;
    for (const auto& [growth, site] : largest) {
      sites.push_back(*site);
    }
    return sites;
  }

  // A report in MB cannot show that 100KB was kept to. One in KB is fine enough for any limit.
  void require_precision(const Check& check) const {
    const Bytes unit_bytes = comparison_.unit_bytes;
    if (check.failed() || !is_in_bytes(check.limit.measure)) return;
    if (check.allowed - check.value() < comparison_.retyping_error_bytes) {
      throw InputError(fmt::format(
          "{}: cannot be checked for {}, since retyped sizes can be {} off; use the JVM's own text",
          check.limit.origin, check.subject, format_size(comparison_.retyping_error_bytes)));
    }
    if (unit_bytes <= kKB || check.allowed >= unit_bytes) return;
    throw InputError(
        fmt::format("{}: cannot be checked for {}, since the reports are rounded to 1{}; use scale=KB",
                    check.limit.origin, check.subject, scale_name(unit_bytes)));
  }

  std::vector<CallerChange> grown_callers(const Check& check, const std::vector<CallerChange>& all) const {
    const Measure measure = check.limit.measure;
    const bool counts_blocks = !is_in_bytes(measure);
    const std::string_view subject =
        measure == Measure::threads ? category::kThread : std::string_view(check.subject);
    // With one dump there is no growth, and the largest callers are the answer.
    const bool is_alone = is_one_dump(comparison_);
    const auto gain = [&](const CallerChange& caller) {
      const SiteUsage before = is_alone ? SiteUsage() : caller.before;
      return counts_blocks ? caller.after.blocks - before.blocks
                           : caller.after.committed_bytes - before.committed_bytes;
    };
    std::vector<CallerChange> callers;
    std::ranges::copy_if(all, std::back_inserter(callers), [&](const CallerChange& caller) {
      return (subject == kTotal || subject == caller.category) && gain(caller) > 0;
    });
    std::ranges::stable_sort(callers, std::greater(), gain);
    // A far smaller one is a bystander.
    const std::int64_t least = callers.empty() ? 0 : gain(callers[0]) / 10;
    std::erase_if(callers, [&](const CallerChange& caller) { return gain(caller) < least; });
    callers.resize(std::min(callers.size(), kCallersShown));
    return callers;
  }

  void add_callers(const std::vector<CallerChange>& all) {
    for (Check& check : verdict_.checks) {
      if (check.failed()) check.callers = grown_callers(check, all);
    }
  }

  // What the collector has freed is in no live site, but it makes a peak.
  void note_late_frees(const Check& check) {
    for (const CategoryChange& change : comparison_.categories) {
      const Bytes late_bytes =
          change.after.freed_after_gc_bytes.value_or(0) - change.before.freed_after_gc_bytes.value_or(0);
      if (change.name != check.subject || late_bytes < (check.value() - check.allowed) / 2 || late_bytes <= 0)
        continue;
      verdict_.notes.push_back(fmt::format(
          "{} more of {} than in {} was freed only after a collection. Look for a missing close() or end().",
          format_size(late_bytes), change.name, comparison_.before_name));
    }
  }

  // Peaks are about the spikes, and a limit that names the heap is about the heap.
  static bool is_steady(const Limit& limit, const std::string& subject) {
    return !limit.include_volatile && limit.bound != Bound::peak &&
           volatile_part(subject) != VolatilePart::all;
  }

  Check check(const Limit& limit, const std::string& subject) {
    Check check = measure(limit, subject);
    if (limit.percent) {
      const double share = std::min(static_cast<double>(check.before) * *limit.percent / 100, 1e18);
      check.allowed = std::max(check.allowed, static_cast<std::int64_t>(share));
    }
    require_precision(check);
    if (!check.failed()) return check;
    check.sites = grown_sites(check, is_steady(limit, subject));
    if (limit.bound == Bound::peak) note_late_frees(check);
    return check;
  }

  Check check_compilations(const CompilationLimit& limit) const {
    const Snapshot& snapshot = comparison_.after;
    // Not in the initialiser: GCC 12 destroys a nested aggregate twice if a later member throws.
    const Bytes largest_bytes =
        measured(limit.origin, comparison_.after_name, [&] { return largest_compilation_bytes(snapshot); });
    Check check{.subject = std::string(kAnyCompilation),
                .limit = {.bound = Bound::peak, .amount = limit.peak_bytes, .origin = limit.origin},
                .after = largest_bytes,
                .allowed = limit.peak_bytes};
    require_precision(check);
    for (const auto* list : {&snapshot.compilations, &snapshot.running_compilations}) {
      std::ranges::copy_if(*list, std::back_inserter(check.compilations),
                           [&](const Compilation& one) { return one.peak_arena_bytes > limit.peak_bytes; });
    }
    std::ranges::stable_sort(check.compilations, std::greater(), &Compilation::peak_arena_bytes);
    check.compilations.resize(std::min(check.compilations.size(), kCulpritsShown));
    return check;
  }

  const Comparison& comparison_;
  const Budget& budget_;
  // For each of the comparison's sites.
  std::vector<bool> is_ignored_;
  Verdict verdict_;
};

}  // namespace

Verdict check_budget(const Comparison& comparison, const Budget& budget, const FrameChoice& choose) {
  return Gate(comparison, budget).run(choose);
}

std::int64_t figure_for(const Limit& limit, const std::string& subject, const Comparison& comparison,
                        const Budget& budget) {
  return Gate(comparison, budget).measure(limit, subject).after;
}

}  // namespace memstat
