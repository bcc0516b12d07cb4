#include "analyzer/compare/learn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "analyzer/compare/comparison.hpp"
#include "analyzer/compare/measure.hpp"
#include "report/categories.hpp"
#include "report/printable.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

// Half of the smallest leak that a budget should catch.
constexpr Bytes kLeastMarginBytes = kMB;
constexpr Bytes kStepBytes = 64 * kKB;

// The JIT and the collector move these in steps, which a few runs may not show.
constexpr auto kPacedByTheJvm = std::to_array<std::string_view>(
    {category::kClass, category::kMetaspace, category::kThread, category::kCode, category::kGc, "GCCardSet",
     category::kCompiler, category::kSymbol, category::kNativeMemoryTracking, "Object Monitors",
     category::kJvm});

struct Spread {
  std::int64_t least = 0;
  std::int64_t most = 0;

  std::int64_t range() const { return most - least; }
};

Spread spread_of(std::span<const Snapshot> runs, const auto& measure) {
  Spread spread{measure(runs[0]), measure(runs[0])};
  for (const Snapshot& run : runs) {
    spread = {std::min(spread.least, measure(run)), std::max(spread.most, measure(run))};
  }
  return spread;
}

std::string describe(const Spread& spread, Measure measure) {
  const std::string least = format_amount(spread.least, measure);
  const std::string most = format_amount(spread.most, measure);
  return least == most ? most + " in every run" : least + " to " + most;
}

// Rounded up, and exact as text.
std::string size_text(Bytes bytes) {
  const Bytes step_bytes = bytes >= 64 * kMB ? kMB / 4 : kStepBytes;
  bytes = (bytes + step_bytes - 1) / step_bytes * step_bytes;
  if (bytes % (kMB / 4) == 0) return fmt::format("\"{}MB\"", static_cast<double>(bytes) / kMB);
  return fmt::format("\"{}KB\"", bytes / kKB);
}

// A character that would be special in TOML or in a pattern becomes "?", which matches it.
std::string name_text(std::string_view name) {
  const bool is_plain = printable(name) == name;
  std::string text(name);
  std::ranges::replace_if(
      text,
      [&](char character) {
        return character == '"' || character == '\\' || character == '*' ||
               (!is_plain && (character < ' ' || character > '~'));
      },
      '?');
  return '"' + text + '"';
}

class Learner {
 public:
  Learner(std::span<const Snapshot> runs, Bound bound) : runs_(runs), bound_(bound) {
    for (const Snapshot& run : runs) {
      unit_bytes_ = std::max(unit_bytes_, run.unit_bytes);
    }
  }

  std::string run() && {
    text_ = fmt::format(
        "# Learnt by `memstat budget` from {} run{}. Use it as: memstat diff BEFORE AFTER --budget FILE\n"
        "# Each limit leaves a margin of {} times the range that the runs showed, and at least {}.\n"
        "format_version = 1\n",
        runs_.size(), runs_.size() == 1 ? "" : "s", range_factor(), format_size(least_margin_bytes()));
    std::set<std::string, decltype(&category_precedes)> names(category_precedes);
    for (const Snapshot& run : runs_) {
      for (const Category& category : run.categories) {
        names.insert(category.name);
      }
    }
    add_size(std::string(kTotal));
    for (const std::string& name : names) {
      add_size(name);
    }
    text_ +=
        "\n# Each category that has no limit above: the small ones, and any that appears for the first "
        "time.\n";
    if (!small_.empty())
      text_ +=
          fmt::format("# Under {} in every run: {}\n", format_size(small_bytes()), fmt::join(small_, ", "));
    add_limit("\"*\"", size_text(least_margin_bytes() + small_bytes()));
    add_threads();
    add_compilations();
    return std::move(text_);
  }

 private:
  // With normal noise, the largest of 5 runs plus 4 ranges is passed about once in 3000 runs. Fewer runs show
  // less of the noise.
  std::int64_t range_factor() const {
    return std::clamp<std::int64_t>((19 + std::ssize(runs_)) / std::ssize(runs_), 2, 10);
  }
  Bytes least_margin_bytes() const { return std::max(kLeastMarginBytes, unit_bytes_); }
  static Bytes small_bytes() { return kLeastMarginBytes / 4; }

  std::int64_t limit_for(const Spread& spread, std::int64_t least_margin) const {
    return (bound_ == Bound::size ? spread.most : spread.range()) +
           std::max(least_margin, range_factor() * spread.range());
  }

  void add_limit(std::string_view category, std::string_view amount, std::string_view further_keys = {}) {
    text_ +=
        fmt::format("[[limit]]\ncategory = {}\n{}{} = {}\n", category, further_keys, key_of(bound_), amount);
  }

  void add_size(const std::string& name) {
    const bool steady = volatile_part(name) != VolatilePart::all;
    const Spread spread = spread_of(
        runs_, [&](const Snapshot& run) { return measure_of(run, name, Measure::committed, steady); });
    if (!steady) {
      text_ += fmt::format("\n# No limit on {} ({}): it can differ widely between identical runs.\n", name,
                           describe(spread, Measure::committed));
      return;
    }
    const bool paced = std::ranges::find(kPacedByTheJvm, name) != kPacedByTheJvm.end();
    if (!paced && name != kTotal && limit_for(spread, 0) <= small_bytes() && spread.most <= small_bytes()) {
      small_.push_back(printable(name));
      return;
    }
    Bytes least_margin = least_margin_bytes();
    if (paced) least_margin = std::max(2 * least_margin, spread.most / 10);
    if (name == kTotal) least_margin = std::max(6 * least_margin, spread.most / 10);

    const std::string without = describe_volatile(name, Measure::committed);
    text_ += fmt::format("\n# {}{}{}\n", describe(spread, Measure::committed),
                         without.empty() ? "" : ", without ", without);
    if (paced) text_ += "# The JVM moves this in steps, so the margin is at least 2MB and 10%.\n";
    const bool optional = name != kTotal && (!is_known_category(name) || spread.least == 0);
    add_limit(name_text(name), size_text(limit_for(spread, least_margin)),
              optional ? "optional = true\n" : "");
  }

  void add_threads() {
    try {
      const Spread spread = spread_of(
          runs_, [](const Snapshot& run) { return measure_of(run, kTotal, Measure::threads, true); });
      text_ += fmt::format("\n# {}. The JVM starts compiler and GC threads as it needs them.\n",
                           describe(spread, Measure::threads));
      add_limit("\"Total\"", std::to_string(limit_for(spread, std::max<Count>(8, spread.most / 10))),
                "measure = \"threads\"\n");
    } catch (const Unmeasurable&) {
      text_ += "\n# No limit on threads: not every run has their count.\n";
    }
  }

  void add_compilations() {
    if (!std::ranges::all_of(runs_, has_compiler_statistics)) return;
    const Spread spread = spread_of(runs_, largest_compilation_bytes);
    text_ += fmt::format(
        "\n# The largest compilation: {}. Inlining depends on timing, so this only catches a runaway.\n"
        "[compilation]\nmax_peak = {}\n",
        describe(spread, Measure::committed), size_text(std::max({4 * spread.most, 128 * kMB, unit_bytes_})));
  }

  std::span<const Snapshot> runs_;
  Bound bound_;
  Bytes unit_bytes_ = 1;
  std::vector<std::string> small_;
  std::string text_;
};

}  // namespace

std::string learn_budget(std::span<const Snapshot> runs, Bound bound) {
  return Learner(runs, bound).run();
}

}  // namespace memstat
