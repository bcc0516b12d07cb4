// A count of blocks that only rises, while their bytes are still too few to notice.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

constexpr Count kLeastBlocks = 500;
constexpr Nanoseconds kLeastNs = 3 * kSecondNs;

}  // namespace

std::vector<Finding> rules::rising_count(const Facts& facts) {
  const Record& record = facts.record;
  std::vector<Finding> findings;
  for (const Trend& trend : facts.trends) {
    const Rise& rise = trend.blocks_rise;
    if (trend.memory != Memory::jvm && !is_applications(trend.memory)) continue;
    if (!rise.keeps_pace || rise.amount() < std::max(kLeastBlocks, rise.from.amount / 10)) continue;
    if (record.is_timed() && rise.duration_ns() < kLeastNs) continue;

    // Larger blocks that come and go can hide these, so the window goes by time and the bytes by the call
    // site.
    const auto dumps = record.dumps().first(record.dumps().size() - 1);
    const auto before = std::ranges::find_if(
        dumps, [&](const Snapshot& dump) { return record.time_of(dump) >= rise.from.time_ns; });
    const bool is_all_new = before == dumps.end() || rise.from.amount <= rise.amount() / 20;
    const Window window{is_all_new ? &record.nothing() : &*before, &facts.last()};
    const Culprit culprit = find_culprit(facts.app, trend.subject, window, Measure::blocks);
    if (!is_requested(culprit)) continue;

    const Category& category = category_in(facts.last(), trend.owner);
    Blocks sample{category.malloc.bytes, category.malloc.count};
    if (culprit.site)
      sample = {culprit.site->growth_bytes(), culprit.site->after.blocks - culprit.site->before.blocks};
    if (culprit.largest && culprit.largest->count >= sample.count / 2)
      sample = {culprit.largest->bytes, culprit.largest->count};
    const double block_bytes =
        static_cast<double>(sample.bytes) / static_cast<double>(std::max<Count>(sample.count, 1));
    const double bytes = std::clamp(block_bytes * static_cast<double>(rise.amount()), 0.0,
                                    static_cast<double>(category.malloc.bytes));

    Finding finding{.owner = trend.owner,
                    .bytes = static_cast<Bytes>(bytes),
                    .summary = fmt::format("The count of blocks in {} only rises: it went{}.", trend.owner,
                                           describe_course(facts, rise, std::to_string(rise.from.amount),
                                                           std::to_string(rise.to.amount))),
                    .specificity = Specificity::symptom};
    if (record.is_timed()) {
      finding.bytes_per_second = bytes * kSecondNs / static_cast<double>(rise.duration_ns());
      finding.evidence.push_back(
          fmt::format("At this pace they take {} an hour, before malloc's own overhead.",
                      format_size(static_cast<Bytes>(std::min(*finding.bytes_per_second * 3600, 1e18)))));
    }
    name_site(culprit, finding);
    name_caller(facts, culprit, finding);
    advise(facts, culprit, finding);
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace memstat::explanation
