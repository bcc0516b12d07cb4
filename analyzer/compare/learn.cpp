#include "analyzer/compare/learn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "analyzer/compare/budget_text.hpp"
#include "analyzer/compare/gate.hpp"
#include "analyzer/compare/measure.hpp"
#include "analyzer/compare/names.hpp"
#include "analyzer/error.hpp"
#include "report/categories.hpp"
#include "report/printable.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

// The JIT and the collector move these in steps, which a few runs may not show.
constexpr auto kPacedByTheJvm = std::to_array<std::string_view>(
    {category::kClass, category::kMetaspace, category::kThread, category::kCode, category::kGc, "GCCardSet",
     category::kCompiler, category::kSymbol, category::kNativeMemoryTracking, "Object Monitors",
     "Synchronizer", "String Deduplication", category::kJvm});

// The least margin: an amount, or a share of the largest figure seen if that is more.
struct Room {
  std::int64_t amount;
  double percent;
};

// Half of one Deflater.
constexpr Room kExactBytes{128 * kKB, 0};
constexpr Room kPacedBytes{2 * kMB, 10};
constexpr Room kTotalBytes{6 * kMB, 10};
constexpr Room kExactBlocks{500, 5};
constexpr Room kPacedBlocks{10'000, 50};
// How many requests overlap is a matter of timing, and so are the JVM's scratch buffers.
constexpr Room kPeakBytes{2 * kMB, 25};
constexpr Room kJvmPeakBytes{4 * kMB, 50};
// The JVM starts compiler and GC threads as it needs them.
constexpr Room kThreads{8, 10};

struct Spread {
  std::int64_t least = 0;
  std::int64_t most = 0;

  std::int64_t range() const { return most - least; }
};

Spread spread_of(const auto& runs, const auto& measure) {
  Spread spread{measure(runs[0]), measure(runs[0])};
  for (const auto& run : runs) {
    const std::int64_t figure = measure(run);
    spread = {std::min(spread.least, figure), std::max(spread.most, figure)};
  }
  return spread;
}

std::string describe(const Spread& spread, Measure measure) {
  const std::string least = format_amount(spread.least, measure);
  const std::string most = format_amount(spread.most, measure);
  return least == most ? most : least + " to " + most;
}

// Rounded up, and exact as text.
std::string size_text(Bytes bytes) {
  const Bytes step_bytes = bytes >= 8 * kMB ? kMB / 16 : 4 * kKB;
  bytes = (bytes + step_bytes - 1) / step_bytes * step_bytes;
  if (bytes >= kMB && bytes % (kMB / 4) == 0)
    return fmt::format("\"{}MB\"", static_cast<double>(bytes) / kMB);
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
  return text;
}

// One [[limit]] while its bounds are added.
struct LimitTable {
  std::string category;
  Measure measure = Measure::committed;
  std::string bounds;
  std::vector<std::string> seen;
};

class Learner {
 public:
  Learner(std::span<const Snapshot> runs, const LearnSettings& settings) : runs_(runs), settings_(settings) {
    for (const Snapshot& run : runs) {
      unit_bytes_ = std::max(unit_bytes_, run.unit_bytes);
      alone_.push_back(Comparer({.snapshot = run}).with({.snapshot = run}));
    }
  }

  std::string run() && {
    text_ = learnt_comment(fmt::format(
        "Learnt from {} run{}. A limit leaves {} times the range that they showed, or a least margin.",
        runs_.size(), runs_.size() == 1 ? "" : "s", range_factor()));
    text_ +=
        learnt_comment("Edit or add any table: learning again replaces only those that are as it left them.");
    add_limits(std::string(kTotal));
    for (const std::string& name : names()) {
      if (volatile_part(name) != VolatilePart::all) add_limits(name);
    }
    add_limits_on_newcomers();
    LimitTable threads{std::string(kTotal), Measure::threads};
    add_bound(threads, settings_.bound, kThreads);
    write(threads);
    add_compilations();
    return std::move(text_);
  }

 private:
  bool has_dumps() const { return runs_[0].source == Source::memstat; }

  std::set<std::string, decltype(&category_precedes)> names() const {
    std::set<std::string, decltype(&category_precedes)> names(category_precedes);
    // Where the JDK leaves memory to the collector. No pattern below covers their peaks.
    if (has_dumps()) names.insert({category::kZlib, category::kOther});
    for (const Snapshot& run : runs_) {
      for (const Category& category : run.categories) {
        names.insert(category.name);
      }
    }
    return names;
  }

  // With normal noise, the largest of 5 runs plus 4 ranges is passed about once in 3000 runs. Fewer runs show
  // less of the noise.
  std::int64_t range_factor() const {
    return std::clamp<std::int64_t>((19 + std::ssize(runs_)) / std::ssize(runs_), 2, 10);
  }

  Room exact_bytes() const { return settings_.margin.bytes ? Room{*settings_.margin.bytes, 0} : kExactBytes; }

  std::int64_t limit_for(const Spread& spread, Bound bound, Measure measure, Room room) const {
    const Margin& asked = settings_.margin;
    const double percent = std::max(room.percent, asked.percent.value_or(0));
    const double share = std::min(static_cast<double>(spread.most) * percent / 100, 1e15);
    std::int64_t margin =
        std::max({room.amount, static_cast<std::int64_t>(share), range_factor() * spread.range()});
    if (is_in_bytes(measure)) margin = std::max({margin, asked.bytes.value_or(0), unit_bytes_});
    return (bound == Bound::growth ? spread.range() : spread.most) + margin;
  }

  // A learnt name would override a person's pattern. "*" is meant to be overridden.
  bool is_kept(const LimitTable& table, Bound bound) const {
    return std::ranges::any_of(settings_.kept.limits, [&](const Limit& limit) {
      if (limit.measure != table.measure || limit.bound != bound) return false;
      if (limit.category == "*" || table.category == "*") return limit.category == table.category;
      return table.category == kTotal ? matches(kTotal, limit.category)
                                      : matches(limit.category, table.category);
    });
  }

  void add_amount(LimitTable& table, Bound bound, const Spread& spread, Room room) const {
    if (is_kept(table, bound)) return;
    const std::int64_t amount = limit_for(spread, bound, table.measure, room);
    table.bounds += fmt::format("{} = {}\n", key_of(bound),
                                is_in_bytes(table.measure) ? size_text(amount) : std::to_string(amount));
  }

  // False where some run lacks the figure.
  bool add_bound(LimitTable& table, Bound bound, Room room) const {
    const Limit probe{.measure = table.measure, .bound = bound == Bound::peak ? bound : Bound::size};
    try {
      const Spread spread = spread_of(alone_, [&](const Comparison& run) {
        return figure_for(probe, table.category, run, settings_.kept);
      });
      table.seen.push_back((bound == Bound::peak ? "peak " : "") + describe(spread, table.measure));
      add_amount(table, bound, spread, room);
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  void write(const LimitTable& table) {
    if (table.bounds.empty()) return;
    const std::string& name = table.category;
    const bool is_in_all = std::ranges::all_of(runs_, [&](const Snapshot& run) {
      return std::ranges::find(run.categories, name, &Category::name) != run.categories.end();
    });
    const bool is_newcomer = table.seen.empty();
    std::string keys = fmt::format("category = \"{}\"\n", is_newcomer ? name : name_text(name));
    if (table.measure != Measure::committed)
      keys += fmt::format("measure = \"{}\"\n", name_of(table.measure));
    if (name != kTotal && name != "*" && !(is_known_category(name) && is_in_all)) keys += "optional = true\n";
    text_ += learnt_table("[[limit]]", keys + table.bounds,
                          is_newcomer ? "what no run had" : fmt::to_string(fmt::join(table.seen, "; ")));
  }

  void add_limits(const std::string& name) {
    const bool is_total = name == kTotal;
    const bool paced = std::ranges::find(kPacedByTheJvm, name) != kPacedByTheJvm.end();
    LimitTable bytes{name};
    add_bound(bytes, settings_.bound, is_total ? kTotalBytes : paced ? kPacedBytes : exact_bytes());
    // A peak has no growth, and those of the paced categories are the JIT's and the collector's.
    if (!is_total && !paced && settings_.bound == Bound::size) {
      const bool is_jvms = is_hotspot_category(name) && name != category::kOther;
      add_bound(bytes, Bound::peak, is_jvms ? kJvmPeakBytes : kPeakBytes);
    }
    write(bytes);
    if (is_total) return;
    LimitTable blocks{name, Measure::blocks};
    all_have_blocks_ &= add_bound(blocks, settings_.bound, paced ? kPacedBlocks : kExactBlocks);
    write(blocks);
  }

  void add_limits_on_newcomers() {
    const auto add = [&](const char* pattern, Measure measure, Bound bound, Room room) {
      LimitTable table{pattern, measure};
      add_amount(table, bound, {}, room);
      write(table);
    };
    add("*", Measure::committed, settings_.bound, exact_bytes());
    if (all_have_blocks_) add("*", Measure::blocks, settings_.bound, kExactBlocks);
    if (has_dumps() && settings_.bound == Bound::size)
      add("Lib *", Measure::committed, Bound::peak, kPeakBytes);
  }

  // Inlining depends on timing, so this only catches a runaway.
  void add_compilations() {
    if (settings_.kept.compilation || !std::ranges::all_of(runs_, has_compiler_statistics)) return;
    const Spread spread = spread_of(runs_, largest_compilation_bytes);
    const Bytes limit_bytes = std::max({4 * spread.most, 128 * kMB, unit_bytes_});
    text_ += learnt_table("[compilation]", fmt::format("max_peak = {}\n", size_text(limit_bytes)),
                          describe(spread, Measure::committed));
  }

  std::span<const Snapshot> runs_;
  const LearnSettings& settings_;
  // Each run against itself, which is what the gate measures.
  std::vector<Comparison> alone_;
  Bytes unit_bytes_ = 1;
  bool all_have_blocks_ = true;
  std::string text_;
};

}  // namespace

Margin parse_margin(std::string_view flag_value) {
  const Margin margin{parse_size(flag_value), parse_percent(flag_value)};
  if (!flag_value.empty() && !margin.bytes && !margin.percent) {
    throw InputError(fmt::format("--margin: \"{}\" is neither a size such as 1MB nor a percentage such as 5%",
                                 flag_value));
  }
  return margin;
}

std::string learn_limits(std::span<const Snapshot> runs, const LearnSettings& settings) {
  return Learner(runs, settings).run();
}

}  // namespace memstat
