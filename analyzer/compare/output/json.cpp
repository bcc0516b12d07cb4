// The JSON format. Its keys are listed in docs/diff.md, and must keep their meaning.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "analyzer/compare/output/wording.hpp"
#include "report/units.hpp"

namespace memstat {
namespace {

using Json = nlohmann::ordered_json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json usage_json(const SiteUsage& usage) {
  return {{"reserved_bytes", usage.reserved_bytes},
          {"committed_bytes", usage.committed_bytes},
          {"blocks", usage.blocks}};
}

Json with_change(Json object, const SiteUsage& before, const SiteUsage& after) {
  object["before"] = usage_json(before);
  object["after"] = usage_json(after);
  object["change"] =
      usage_json({after.reserved_bytes - before.reserved_bytes,
                  after.committed_bytes - before.committed_bytes, after.blocks - before.blocks});
  return object;
}

SiteUsage usage_of(const Category& category) {
  return {category.reserved_bytes, category.committed_bytes, category.malloc.count};
}

SiteUsage usage_of(const Snapshot& snapshot) {
  SiteUsage usage{snapshot.total.reserved_bytes, snapshot.total.committed_bytes};
  for (const Category& category : snapshot.categories) {
    usage.blocks += category.malloc.count;
  }
  return usage;
}

Json site_json(const SiteChange& site) {
  Json frames = Json::array();
  for (const Frame& frame : site.frames()) {
    frames.push_back({{"address", frame.address},
                      {"function", frame.function},
                      {"offset", frame.offset},
                      {"library", frame.library}});
  }
  return with_change({{"category", site.category},
                      {"kind", site.is_mapping ? "mmap" : "malloc"},
                      {"frames", std::move(frames)}},
                     site.before, site.after);
}

Json check_json(const Check& check) {
  Json json = {{"category", check.subject},         {"measure", name_of(check.limit.measure)},
               {"kind", key_of(check.limit.bound)}, {"value", check.value()},
               {"allowed", check.allowed},          {"exceeded", check.failed()},
               {"message", describe(check)},        {"sites", Json::array()},
               {"callers", Json::array()}};
  for (const CallerChange& caller : check.callers) {
    json["callers"].push_back(
        with_change({{"category", caller.category}, {"method", caller.method}, {"frames", caller.frames}},
                    caller.before, caller.after));
  }
  for (const SiteChange& site : check.sites) {
    json["sites"].push_back(site_json(site));
  }
  for (const Compilation& one : check.compilations) {
    json["compilations"].push_back({{"compile_id", one.compile_id},
                                    {"compiler", one.compiler},
                                    {"method", one.method},
                                    {"peak_arena_bytes", one.peak_arena_bytes}});
  }
  return json;
}

Json time_json(const Snapshot& snapshot) {
  return snapshot.process ? Json(format_utc(unix_time_ns(*snapshot.process))) : Json();
}

Json summary_json(const DiffView& view) {
  const Comparison& comparison = view.comparison;
  Json json = {
      {"format_version", 1},
      {"before_file", comparison.before_name},
      {"after_file", comparison.after_name},
      {"before_time", time_json(comparison.before)},
      {"after_time", time_json(comparison.after)},
      {"unit_bytes", comparison.unit_bytes},
      {"incomplete", comparison.before.incomplete || comparison.after.incomplete},
      {"over_budget", view.verdict.failures() > 0},
      {"limits", Json::array()},
      {"notes", all_notes(view)},
      {"total", with_change(Json::object(), usage_of(comparison.before), usage_of(comparison.after))},
      {"categories", Json::array()},
      {"compilations", Json::array()}};
  for (const Check& check : view.verdict.checks) {
    json["limits"].push_back(check_json(check));
  }
  std::vector<CategoryChange> categories = comparison.categories;
  std::ranges::stable_sort(categories, std::greater(), &CategoryChange::growth_bytes);
  for (const CategoryChange& change : categories) {
    json["categories"].push_back(
        with_change({{"name", change.name}}, usage_of(change.before), usage_of(change.after)));
  }
  for (const CompilationChange& change : comparison.compilations) {
    json["compilations"].push_back({{"compiler", change.compiler},
                                    {"method", change.method},
                                    {"before_peak_arena_bytes", or_null(change.before_bytes)},
                                    {"after_peak_arena_bytes", change.after_bytes}});
  }
  return json;
}

// In ASCII, so that no name can steer a terminal.
std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', true, Json::error_handler_t::replace);
}

}  // namespace

void write_diff_json(const DiffView& view, const Sink& sink) {
  // The sites can be too many to hold as one tree, so they take the place of the closing "\n}".
  const std::string summary = dump(summary_json(view), 2);
  sink(std::string_view(summary).substr(0, summary.size() - 2));
  sink(",\n  \"sites\": [");
  std::string_view separator = "\n    ";
  for (const SiteChange& site : view.style.level == Level::detail ? view.comparison.sites : top_sites(view)) {
    if (site.before == site.after) continue;
    sink(std::exchange(separator, ",\n    "));
    sink(dump(site_json(site), -1));
  }
  sink("\n  ]\n}\n");
}

}  // namespace memstat
