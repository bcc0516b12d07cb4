// Gives the page in html/ its data. The page's scripts do the drawing.
#include "analyzer/export/html.hpp"

#include <nlohmann/json.hpp>

#include "analyzer/compare/output/writers.hpp"
#include "analyzer/explain/output.hpp"
#include "analyzer/explain/record.hpp"
#include "analyzer/export/interner.hpp"
#include "report/json_writer.hpp"

namespace memstat {

// The page on either side of its data, from html/bundle.sh.
extern const char* const kPageBeforeData;
extern const char* const kPageAfterData;

namespace {

// The last dump with the timelines of all, and without the long lists that the stacks stand for.
void write_dump(std::span<const Snapshot> dumps, const Sink& sink) {
  Snapshot dump = dumps.back();
  const explanation::Record record(dumps);
  dump.timeline = record.points();
  // Reports without a time are numbered from 1 instead, and the page tells so from the lack of a process.
  if (!record.is_timed()) dump.process.reset();
  dump.sites.clear();
  dump.regions.clear();
  dump.java_callers.clear();
  dump.region_changes.clear();
  write_json(dump, sink);
}

void write_stacks(std::span<const Stack> stacks, const Sink& sink) {
  Interner names;
  nlohmann::json rows = nlohmann::json::array();
  for (const Stack& stack : stacks) {
    nlohmann::json frames = nlohmann::json::array();
    for (const std::string& frame : stack.frames) {
      frames.push_back(names.index_of(frame));
    }
    rows.push_back({{"frames", std::move(frames)}, {"bytes", stack.bytes}, {"count", stack.count}});
  }
  sink(nlohmann::json{{"names", names.strings()}, {"stacks", std::move(rows)}}.dump());
}

void write_changes(std::span<const Snapshot> dumps, const Sink& sink) {
  if (dumps.size() < 2) return sink("null");
  const Comparison comparison = Comparer({.name = "the first dump", .snapshot = dumps.front()})
                                    .with({.name = "the last dump", .snapshot = dumps.back()});
  write_diff_json({comparison, Verdict(), TextStyle()}, sink);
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
  page += R"({"dump_count": )" + std::to_string(dumps.size()) + R"(, "dump": )";
  write_dump(dumps, add_json);
  page += R"(, "explanation": )";
  write_explanation_json(explain(dumps), add_json);
  page += R"(, "flame": )";
  write_stacks(live_stacks(dumps.last(1), callers), add_json);
  page += R"(, "changes": )";
  write_changes(dumps, add_json);
  return page + "}" + kPageAfterData;
}

}  // namespace memstat
