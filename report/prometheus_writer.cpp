#include "report/prometheus_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "report/categories.hpp"
#include "report/printable.hpp"

namespace memstat {
namespace {

// Libraries and users' rules can make any number of categories, and each is a time series for good.
constexpr std::size_t kMaxOpenCategories = 50;
constexpr std::string_view kRemainder = "Remaining";
constexpr std::size_t kMaxLabelBytes = 100;

using Figure = std::optional<std::int64_t>;
// By the value of the metric's label; under "" for a metric without one.
using Series = std::map<std::string, std::int64_t>;

std::string label_value(std::string_view text) {
  std::string value;
  for (char byte : printable(text.substr(0, kMaxLabelBytes))) {
    if (byte == '"' || byte == '\\') value += '\\';
    value += byte;
  }
  return value;
}

Series only(Figure figure) {
  return figure ? Series{{"", *figure}} : Series();
}

template <class Item, class Measure>
Series sum_by(const std::vector<Item>& items, std::string Item::*label, Measure measure) {
  Series series;
  for (const Item& item : items) {
    series[label_value(item.*label)] += std::invoke(measure, item);
  }
  return series;
}

// Peaks do not add up, so the remainder has none.
enum class Remainder { summed, left_out };

Series by_category(const Snapshot& snapshot, Figure (*measure)(const Category&),
                   Remainder remainder = Remainder::summed) {
  std::multimap<Bytes, const Category*, std::greater<>> largest_first;
  for (const Category& category : snapshot.categories) {
    largest_first.emplace(category.committed_bytes, &category);
  }
  Series series;
  std::size_t open_categories = 0;
  for (const auto& [bytes, category] : largest_first) {
    bool is_named = is_known_category(category->name) || ++open_categories <= kMaxOpenCategories;
    Figure figure = measure(*category);
    if (figure && (is_named || remainder == Remainder::summed)) {
      series[label_value(is_named ? category->name : kRemainder)] += *figure;
    }
  }
  return series;
}

struct Metric {
  std::string_view name;
  std::string_view label;
  std::string_view help;
  Series (*series)(const Snapshot&);
};

// clang-format off
constexpr Metric kMetrics[] = {
    {"committed_bytes", "category", "Native memory that is committed.", [](const Snapshot& s) {
       return by_category(s, [](const Category& c) -> Figure { return c.committed_bytes; });
     }},
    {"reserved_bytes", "category", "Address space that is reserved.", [](const Snapshot& s) {
       return by_category(s, [](const Category& c) -> Figure { return c.reserved_bytes; });
     }},
    {"malloc_bytes", "category", "Live bytes from malloc.", [](const Snapshot& s) {
       return by_category(s, [](const Category& c) -> Figure { return c.malloc.bytes; });
     }},
    {"malloc_blocks", "category", "Live blocks from malloc.", [](const Snapshot& s) {
       return by_category(s, [](const Category& c) -> Figure { return c.malloc.count; });
     }},
    {"malloc_peak_bytes", "category", "The most bytes from malloc since the start.", [](const Snapshot& s) {
       return by_category(s, [](const Category& c) { return c.malloc.peak_bytes; }, Remainder::left_out);
     }},
    {"threads", "", "Live threads.", [](const Snapshot& s) {
       auto thread = std::ranges::find(s.categories, category::kThread, &Category::name);
       return only(thread == s.categories.end() ? Figure() : thread->threads);
     }},
    {"resident_bytes", "", "The resident set size.", [](const Snapshot& s) {
       return only(s.resident.rss_bytes > 0 ? s.resident.rss_bytes : Figure());
     }},
    {"resident_unexplained_bytes", "", "Resident memory that has no known owner.", [](const Snapshot& s) {
       return only(s.resident.rows.empty() ? Figure() : s.resident.unexplained_bytes);
     }},
    {"cgroup_charge_bytes", "", "Memory that the cgroup is charged for.", [](const Snapshot& s) {
       return only(s.cgroup ? s.cgroup->charge_bytes : Figure());
     }},
    {"cgroup_limit_bytes", "", "The memory limit of the cgroup.", [](const Snapshot& s) {
       return only(s.cgroup ? s.cgroup->limit_bytes : Figure());
     }},
    {"compilation_peak_bytes", "compiler", "The most arena memory of one compilation.", [](const Snapshot& s) {
       return sum_by(s.compiler_totals, &CompilerTotals::compiler, &CompilerTotals::largest_peak_bytes);
     }},
    {"compiler_queue_size", "compiler", "Methods that wait to be compiled.", [](const Snapshot& s) {
       return sum_by(s.compiler_queues, &CompilerQueue::compiler, &CompilerQueue::queue_size);
     }},
    {"heap_regions", "state", "Regions of the Shenandoah heap.", [](const Snapshot& s) {
       return sum_by(s.heap_regions, &HeapRegion::state, [](const HeapRegion&) { return 1; });
     }},
    {"incomplete", "", "1 if some memory is missing from these figures.", [](const Snapshot& s) {
       return only(s.incomplete ? 1 : 0);
     }},
    {"start_time_seconds", "", "When the process started, in Unix time.", [](const Snapshot& s) {
       return only(s.process ? s.process->start_unix_ns / kSecondNs : Figure());
     }},
    {"sample_time_seconds", "", "When these figures were taken, in Unix time.", [](const Snapshot& s) {
       return only(s.process ? unix_time_ns(*s.process) / kSecondNs : Figure());
     }},
};
// clang-format on

std::string labels(const Metric& metric, const std::string& value, const std::string& process) {
  std::vector<std::string> pairs;
  if (!metric.label.empty()) pairs.push_back(fmt::format("{}=\"{}\"", metric.label, value));
  if (!process.empty()) pairs.push_back(fmt::format("process=\"{}\"", label_value(process)));
  return pairs.empty() ? "" : fmt::format("{{{}}}", fmt::join(pairs, ","));
}

}  // namespace

void write_prometheus(std::span<const MetricSource> sources, const Sink& sink) {
  for (const Metric& metric : kMetrics) {
    bool is_announced = false;
    for (const MetricSource& source : sources) {
      for (const auto& [label, figure] : metric.series(source.snapshot)) {
        if (!is_announced)
          write_line(sink, "# HELP memstat_{0} {1}\n# TYPE memstat_{0} gauge", metric.name, metric.help);
        is_announced = true;
        write_line(sink, "memstat_{}{} {}", metric.name, labels(metric, label, source.process), figure);
      }
    }
  }
}

}  // namespace memstat
