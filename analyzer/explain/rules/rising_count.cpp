// A count of blocks that only rises, while their bytes are still too few to notice.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

constexpr Count kLeastBlocks = 500;
// A JVM that warms up interns thousands of strings, and keeps them.
constexpr Count kLeastCollectableBlocks = 20'000;
constexpr Nanoseconds kLeastNs = 3 * kSecondNs;

// The blocks of whoever has the most new ones. Larger blocks that come and go would spoil a category's
// average.
Blocks blocks_of(const Culprit& culprit, const Category& category) {
  Blocks blocks{category.malloc.bytes, category.malloc.count};
  if (culprit.site)
    blocks = {culprit.site->growth_bytes(), culprit.site->after.blocks - culprit.site->before.blocks};
  if (culprit.largest && culprit.largest->count >= blocks.count / 2)
    blocks = {culprit.largest->bytes, culprit.largest->count};
  return blocks;
}

Window window_by_time(const Record& record, const Rise& rise) {
  const auto dumps = record.dumps().first(record.dumps().size() - 1);
  const auto before = std::ranges::find_if(
      dumps, [&](const Snapshot& dump) { return record.time_of(dump) >= rise.from.time_ns; });
  // Dumps that are close together show too few.
  const bool is_all_new = before == dumps.end() || rise.from.amount <= rise.amount() / 20 ||
                          record.time_of(*before) > rise.from.time_ns + rise.duration_ns() / 2;
  return {is_all_new ? &record.nothing() : &*before, &record.last()};
}

Finding describe_count(const Facts& facts, const Trend& trend, const Culprit& culprit) {
  const Rise& rise = trend.blocks_rise;
  const Category& category = category_in(facts.last(), trend.owner);
  const Blocks blocks = blocks_of(culprit, category);
  const double block_bytes =
      static_cast<double>(blocks.bytes) / static_cast<double>(std::max<Count>(blocks.count, 1));
  const double bytes = std::max(
      std::min(block_bytes * static_cast<double>(rise.amount()), static_cast<double>(category.malloc.bytes)),
      0.0);
  Finding finding{
      .owner = trend.owner,
      .bytes = static_cast<Bytes>(bytes),
      .summary = fmt::format(
          "The count of blocks in {} only rises: it went{}.", name_memory(trend, culprit),
          describe_course(facts, rise, std::to_string(rise.from.amount), std::to_string(rise.to.amount))),
      .specificity = Specificity::symptom};
  if (facts.record.is_timed()) {
    const double rate = bytes * kSecondNs / static_cast<double>(rise.duration_ns());
    finding.bytes_per_second = rate;
    finding.evidence.push_back(fmt::format("At this pace they take {} an hour, before malloc's own overhead.",
                                           format_size(static_cast<Bytes>(std::min(rate * 3600, 1e18)))));
  }
  name_site(culprit, finding);
  name_caller(facts, culprit, finding);
  advise(facts, culprit, finding);
  return finding;
}

}  // namespace

std::vector<Finding> rules::rising_count(const Facts& facts) {
  std::vector<Finding> findings;
  for (const Trend& trend : facts.trends) {
    const Rise& rise = trend.blocks_rise;
    if (!may_be_requested(trend.memory) || !rise.keeps_pace || rise.amount() < kLeastBlocks) continue;
    if (facts.record.is_timed() && rise.duration_ns() < kLeastNs) continue;
    const Culprit culprit =
        find_culprit(facts.app, trend.subject, window_by_time(facts.record, rise), Measure::blocks);
    if (!is_requested(culprit)) continue;

    // As a program starts, its blocks come from everywhere. A leak's come from one place.
    const Count count = blocks_of(culprit, category_in(facts.last(), trend.owner)).count;
    const bool is_collectable =
        culprit.memory == Memory::jvm && culprit.library.collection != Collection::never;
    if (count < (is_collectable ? kLeastCollectableBlocks : kLeastBlocks / 2)) continue;
    findings.push_back(describe_count(facts, trend, culprit));
  }
  return findings;
}

}  // namespace memstat::explanation
