// One dump with no history cannot show growth, but it can show what is large.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/mapped.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

constexpr Count kThreadsWorthNaming = 200;
// What any JVM may have in its own categories.
constexpr Bytes kUsualJvmBytes = 128 * kMB;

Finding large(const Facts& facts, const std::string& owner, const std::string& what, Bytes bytes) {
  const Bytes rss_bytes = facts.last().resident.rss_bytes;
  return {
      .kind = FindingKind::large,
      .owner = owner,
      .bytes = bytes,
      .summary = fmt::format("{} holds {}{}.", what, format_size(bytes),
                             rss_bytes > 0 ? ", in a process whose RSS is " + format_size(rss_bytes) : ""),
      .specificity = Specificity::symptom};
}

std::optional<Finding> large_category(const Facts& facts, const Trend& trend, Bytes least_bytes) {
  const Snapshot& dump = facts.last();
  Bytes bytes = trend.bytes.back().amount;
  if (trend.memory == Memory::mapped) bytes = mapped_files_in(dump).pinned_bytes();
  if (trend.memory == Memory::unsplit) bytes = category_in(dump, category::kJvm).malloc.bytes;
  const Count threads = trend.memory == Memory::threads ? facts.record.points().back().threads : 0;
  // The overview has the heap, whose size the flags set.
  if (trend.memory == Memory::heap || (bytes < least_bytes && threads < kThreadsWorthNaming))
    return std::nullopt;

  const Culprit culprit = find_culprit(facts.app, trend.subject, {&facts.record.nothing(), &dump});
  const bool is_jvms =
      !is_requested(culprit) && trend.memory != Memory::mapped && threads < kThreadsWorthNaming;
  const Bytes tables_bytes =
      is_elastic(trend) ? category_in(dump, category::kJavaHeap).reserved_bytes / 16 : 0;
  if (is_jvms && bytes < kUsualJvmBytes + tables_bytes) return std::nullopt;

  Finding finding = large(facts, trend.owner, name_memory(trend, culprit), bytes);
  if (const Bytes resident = resident_bytes(dump, RowKind::category, trend.subject);
      resident > 0 && resident < bytes / 10 * 9) {
    finding.summary = fmt::format("{} holds {}, of which {} is resident.", name_memory(trend, culprit),
                                  format_size(bytes), format_size(resident));
  }
  if (threads > 0) finding.evidence.push_back(fmt::format("There are {}.", counted(threads, "thread")));
  if (trend.memory == Memory::compiler) name_compilation(dump, finding);
  if (trend.memory != Memory::threads) name_site(culprit, finding);
  name_pool(culprit, finding);
  name_caller(facts, culprit, finding);
  finding.advice = {
      "If that is more than it should need: " +
      (has_jvm(dump) ? advice_from(culprit.library.leak, culprit) : culprit.library.leak_without_jvm)};
  return finding;
}

}  // namespace

std::vector<Finding> rules::largest(const Facts& facts) {
  // NMT has no RSS to tell what is large by.
  if (!facts.record.is_one_moment() || facts.record.has_start() || facts.last().source == Source::nmt)
    return {};
  const Bytes least_bytes = std::max(16 * kMB, facts.record.size_bytes() / 20);
  std::vector<Finding> findings;
  for (const Trend& trend : facts.trends) {
    if (std::optional<Finding> finding = large_category(facts, trend, least_bytes))
      findings.push_back(std::move(*finding));
  }
  if (const Bytes bytes = facts.last().resident.unexplained_bytes; bytes >= facts.share_bytes(10)) {
    findings.push_back(
        large(facts, category::kUnknown, "Resident memory that no tracked call accounts for", bytes));
    findings.back().evidence = {
        "It was allocated before memstat was there, or in a way that memstat does not see."};
    findings.back().advice = {"Take another dump later, and explain the two together to see what grows."};
  }
  return findings;
}

}  // namespace memstat::explanation
