// Gives the page in html/ its data. The page's scripts do the drawing.
#include "analyzer/export/html.hpp"

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "analyzer/compare/output/writers.hpp"
#include "analyzer/explain/charge.hpp"
#include "analyzer/explain/output.hpp"
#include "analyzer/explain/record.hpp"
#include "analyzer/export/interner.hpp"
#include "report/json_writer.hpp"

namespace memstat {

// The page on either side of its data, from html/bundle.sh.
extern const char* const kPageBeforeData;
extern const char* const kPageAfterData;

namespace {

using Json = nlohmann::json;

constexpr std::size_t kMostPoints = 2000;
constexpr std::size_t kMostChangedSites = 50;

// Days of dumps would make a page too large to attach. Of each run of points the highest stays.
std::vector<TimelinePoint> thinned(std::span<const TimelinePoint> points) {
  if (points.size() <= kMostPoints) return {points.begin(), points.end()};
  const auto height = [](const TimelinePoint& point) { return point.rss_bytes.value_or(0); };
  const std::size_t run = points.size() / kMostPoints + 1;
  std::vector kept{points.front()};
  for (std::size_t start = 1; start + 1 < points.size(); start += run) {
    kept.push_back(
        std::ranges::max(points.subspan(start, std::min(run, points.size() - 1 - start)), {}, height));
  }
  kept.push_back(points.back());
  return kept;
}

// The last dump with the timelines of all, and without the long lists that other keys stand for.
void write_dump(const explanation::Record& record, const Sink& sink) {
  Snapshot dump = record.last();
  dump.timeline = thinned(record.points());
  // Reports without a time are numbered from 1 instead, and the page tells so from the lack of a process.
  if (!record.is_timed()) dump.process.reset();
  dump.sites.clear();
  dump.regions.clear();
  dump.java_callers.clear();
  dump.region_changes.clear();
  dump.holders.clear();
  dump.buffer_pools.clear();
  write_json(dump, sink);
}

// What such a report lacks may be in the part that is missing.
bool is_cut(const Snapshot& dump) {
  return dump.incomplete && dump.source == Source::nmt;
}

Json dumps_json(const explanation::Record& record) {
  Json rows = Json::array();
  for (const Snapshot& dump : record.dumps()) {
    rows.push_back({{"time_ns", record.time_of(dump)},
                    {"trigger", name_of(dump.process.value_or(ProcessInfo()).trigger)},
                    {"rss_bytes", dump.resident.rss_bytes},
                    {"incomplete", dump.incomplete},
                    {"cut", is_cut(dump)}});
  }
  return rows;
}

Json holder_rows(std::span<const Holder> holders) {
  Json rows = Json::array();
  for (const Holder& holder : holders) {
    rows.push_back({{"state", name_of(holder.state)},
                    {"category", holder.category},
                    {"bytes", holder.bytes},
                    {"count", holder.count},
                    {"shared_bytes", holder.shared_bytes},
                    {"held_by", held_by(holder)},
                    {"path", describe_path(holder)}});
  }
  return rows;
}

// Often only the dumps at a threshold are searched. A whole search says more than a later partial one.
Json holders_json(const explanation::Record& record) {
  const Snapshot* searched = nullptr;
  HolderSearch search{.partial = true};
  for (const Snapshot& dump : record.dumps()) {
    if (!dump.holder_search || (dump.holder_search->partial && !search.partial)) continue;
    searched = &dump;
    search = *dump.holder_search;
  }
  if (searched == nullptr) return nullptr;
  Json pools = Json::array();
  for (const BufferPool& pool : searched->buffer_pools) {
    pools.push_back({{"name", pool.name},
                     {"pooled_bytes", pool.pooled_bytes},
                     {"handed_out_bytes", pool.handed_out_bytes ? Json(*pool.handed_out_bytes) : Json()},
                     {"rows", holder_rows(pool.live_buffers)}});
  }
  return {{"time_ns", record.time_of(*searched)},
          {"partial", search.partial},
          {"undecided_bytes", search.undecided_bytes},
          {"rows", holder_rows(searched->holders)},
          {"pools", std::move(pools)}};
}

// `live` and, where it differs, `native` are of the last dump. `first` can be subtracted from one of them.
Json flame_json(std::span<const Snapshot> dumps, Callers callers) {
  Interner names;
  const auto stacks_of = [&names](const Snapshot& dump, Callers shown) {
    Json rows = Json::array();
    for (const Stack& stack : live_stacks({&dump, 1}, shown)) {
      Json frames = Json::array();
      for (const std::string& frame : stack.frames) {
        frames.push_back(names.index_of(frame));
      }
      rows.push_back({{"frames", std::move(frames)}, {"bytes", stack.bytes}, {"count", stack.count}});
    }
    return rows;
  };
  const Snapshot& first = dumps.front();
  const Snapshot& last = dumps.back();
  const bool has_java = callers != Callers::native && !last.java_callers.empty();
  Json flame = {{"live", stacks_of(last, callers)}};
  if (has_java) flame["native"] = stacks_of(last, Callers::native);
  // A stack that only one of the two could have listed has not grown for that.
  if (dumps.size() > 1 && first.source == last.source && first.sites.empty() == last.sites.empty() &&
      !is_cut(first) && !is_cut(last)) {
    const bool both_have_java = has_java && !first.java_callers.empty();
    flame["first"] = stacks_of(first, both_have_java ? callers : Callers::native);
    flame["first_is_like"] = has_java == both_have_java ? "live" : "native";
  }
  flame["names"] = names.strings();
  return flame;
}

void write_changes(std::span<const Snapshot> dumps, const Sink& sink) {
  if (dumps.size() < 2) return sink("null");
  Comparison comparison = Comparer({.name = "the first dump", .snapshot = dumps.front()})
                              .with({.name = "the last dump", .snapshot = dumps.back()});
  std::ranges::stable_sort(comparison.sites, std::greater(),
                           [](const SiteChange& site) { return std::abs(site.growth_bytes()); });
  comparison.sites.resize(std::min(comparison.sites.size(), kMostChangedSites));
  write_diff_json({comparison, Verdict(), TextStyle{.level = Level::detail}}, sink);
}

}  // namespace

std::string export_html(std::span<const Snapshot> dumps, Callers callers) {
  std::string page = kPageBeforeData;
  // In JSON a < can only be inside a string. Escaped, it cannot end the script element or open a comment.
  const auto add_json = [&page](std::string_view piece) {
    for (char byte : piece) {
      page += byte == '<' ? "\\u003c" : std::string_view(&byte, 1);
    }
  };
  const explanation::Record record(dumps);
  const Json extras = {{"dumps", dumps_json(record)},
                       {"one_moment", record.is_one_moment()},
                       {"near_limit", explanation::is_close_to_limit(dumps.back())},
                       {"holders", holders_json(record)},
                       {"flame", flame_json(dumps, callers)}};
  page += R"({"extras": )";
  add_json(extras.dump(-1, ' ', false, Json::error_handler_t::replace));
  page += R"(, "dump": )";
  write_dump(record, add_json);
  page += R"(, "explanation": )";
  write_explanation_json(explain(dumps), add_json);
  page += R"(, "changes": )";
  write_changes(dumps, add_json);
  return page + "}" + kPageAfterData;
}

}  // namespace memstat
