// What explain makes of holders, on made-up dumps.
#include "analyzer/explain/explain.hpp"

#include <fmt/format.h>

#include "report/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/reports.hpp"

namespace memstat::test {
namespace {

Holder field(const std::string& name, const std::string& category, Bytes megabytes) {
  return {.category = category,
          .bytes = megabytes * kMB,
          .count = megabytes,
          .holder = "Handle",
          .path = {name},
          .root = RootKind::static_field};
}

Holder lost(const std::string& category, Bytes bytes) {
  return {.state = BlockState::lost, .category = category, .bytes = bytes, .count = 1};
}

Snapshot dump_with(int minute, const std::vector<Holder>& holders) {
  Snapshot dump{.process = ProcessInfo{.pid = 1, .jvm = "21", .time_ns = 60 * kSecondNs * minute}};
  for (const Holder& row : holders) {
    add_blocks(dump, row.category, "allocate", row.bytes, row.count);
  }
  dump.holders = holders;
  dump.holder_search.emplace();
  return dump;
}

std::string text_of(const Finding& finding) {
  return fmt::format("{} {}", fmt::join(finding.evidence, " "), fmt::join(finding.advice, " "));
}

}  // namespace

TEST_CASE("of two holders, the one that grew is named, not the larger") {
  const std::vector dumps = {
      dump_with(30, {field("Cache.all", "Zlib", 900), field("Orders.exports", "Zlib", 10)}),
      dump_with(60, {field("Cache.all", "Zlib", 900), field("Orders.exports", "Zlib", 310)})};
  const Finding finding = explain(dumps).findings.at(0);
  CHECK(finding.state == "held");
  CHECK(finding.held_by == "Orders.exports");
  CHECK_THAT(text_of(finding), contains("300.0MB is held by Orders.exports"));
  CHECK(explain(std::span(dumps).last(1)).findings.at(0).held_by == "Cache.all");
}

TEST_CASE("memory that moves between the paths of one holder is not its growth") {
  Holder moved = field("Pool.chunks", "Other", 900);
  moved.path.emplace_back("Pool.full");
  const std::vector dumps = {dump_with(30, {field("Pool.chunks", "Other", 900)}),
                             dump_with(60, {moved, field("Orders.exports", "Other", 300)})};
  CHECK(explain(dumps).findings.at(0).held_by == "Orders.exports");
}

TEST_CASE("the JDK's own image is not the holder of mapped files") {
  Holder image = field("SystemImage.READER", "Mapped Files", 130);
  image.path.emplace_back("jdk.internal.jimage.ImageReader.reader");
  std::vector dumps = {dump_with(30, {field("Index.readers", "Mapped Files", 10)}),
                       dump_with(60, {image, field("Index.readers", "Mapped Files", 110)})};
  dumps.back().resident.rows = {{RowKind::file, "/index", 110 * kMB, true}};
  CHECK(explain(dumps).findings.at(0).held_by == "Index.readers");
}

TEST_CASE("lost memory is a finding beside larger held memory, but a few lost bytes are not") {
  const auto findings = [](Bytes bytes) {
    return explain(std::vector{dump_with(30, {field("Cache.all", "Other", 900), lost("Other", bytes)})})
        .findings;
  };
  CHECK(findings(100 * kKB).size() == 1);
  const Finding finding = findings(40 * kMB).at(1);
  CHECK(finding.state == "lost");
  CHECK(finding.bytes == 40 * kMB);
  CHECK(!finding.held_by);
  CHECK(!finding.levelled);
}

TEST_CASE("a search that reached little gives a finding no state") {
  Snapshot dump = dump_with(30, {field("Cache.all", "Zlib", 900)});
  dump.holders.front().bytes = kMB;
  dump.holder_search = {.partial = true, .undecided_bytes = 899 * kMB};
  dump.notes = {{feature::kHolders, "partial: the search stopped"}};
  const Explanation explanation = explain(std::vector{dump});
  CHECK(!explanation.findings.at(0).state);
  CHECK_THAT(explanation.notes.at(0), contains("the search stopped"));
}

TEST_CASE("a pool's buffers are told apart as queued or dropped") {
  Snapshot dump = dump_with(30, {field("Allocator.DEFAULT", "Other", 400)});
  dump.buffer_pools = {{"Netty", 400 * kMB, 390 * kMB, {field("Server.pending", "", 380)}}};
  CHECK(explain(std::vector{dump}).findings.at(0).held_by == "Server.pending");

  dump.buffer_pools.front().live_buffers.front().bytes = 10 * kMB;
  const Finding finding = explain(std::vector{dump}).findings.at(0);
  CHECK(finding.held_by == "Allocator.DEFAULT");
  CHECK_THAT(text_of(finding), contains("380.0MB is in buffers that were dropped without being released"));
}

}  // namespace memstat::test
