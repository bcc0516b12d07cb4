// Mappings that pile up. One mapping each of files that exist is no leak: the kernel can drop their pages.
#include <fmt/format.h>

#include <algorithm>

#include "analyzer/explain/mapped.hpp"
#include "analyzer/explain/rules.hpp"
#include "analyzer/explain/wording.hpp"

namespace memstat::explanation {
namespace {

constexpr Count kManyMappings = 1000;

bool is_mostly_pinned(const Snapshot& dump, const MappedFiles& before) {
  const MappedFiles files = mapped_files_in(dump);
  return files.pinned_bytes() - before.pinned_bytes() >
         std::max<Bytes>(files.reclaimable_bytes - before.reclaimable_bytes, 0);
}

void describe_files(const Snapshot& dump, Finding& finding) {
  const MappedFiles files = mapped_files_in(dump);
  std::vector<std::string> sentences;
  if (const ResidentRow* worst = files.worst) {
    if (worst->copies > 1)
      sentences.push_back(fmt::format("The file {} is mapped {} times.", worst->name, *worst->copies));
    sentences.push_back(fmt::format(
        "{} of mapped files is resident, {} of it in deleted ones{}.{}",
        format_size(files.pinned_bytes() + files.reclaimable_bytes), format_size(files.deleted_bytes),
        files.in_memory_bytes > 0 ? fmt::format(" and {} on a tmpfs, which the kernel cannot drop",
                                                format_size(files.in_memory_bytes))
                                  : "",
        worst->copies > 1 ? ""
                          : fmt::format(" One is {}, with {}.", worst->name, format_size(worst->bytes))));
  }
  if (dump.resident.mapping_count && dump.resident.mapping_limit) {
    sentences.push_back(fmt::format("The process has {} of at most {}.",
                                    counted(*dump.resident.mapping_count, "mapping"),
                                    *dump.resident.mapping_limit));
  }
  finding.evidence.insert(finding.evidence.begin(), sentences.begin(), sentences.end());
}

}  // namespace

std::vector<Finding> rules::mapped_files(const Facts& facts) {
  const Trend* trend = facts.trend_of(category::kMappedFiles);
  if (trend == nullptr || trend->rise.amount() <= 0 || facts.is_start_up(trend->rise)) return {};
  const Rise& rise = trend->rise;
  const Window window = facts.window_of(trend->bytes, rise);
  const Culprit culprit = facts.culprit_of(*trend, rise);

  // A store that compacts its files has deleted ones mapped for a moment, so the dump before must agree.
  const MappedFiles before = mapped_files_in(*window.before);
  const auto dumps = facts.record.dumps();
  const Snapshot& previous = dumps.size() > 2 ? dumps[dumps.size() - 2] : facts.last();
  const bool is_pinned =
      is_mostly_pinned(facts.last(), before) &&
      (is_mostly_pinned(previous, before) || facts.record.time_of(previous) <= rise.under_way_ns);
  const bool is_unknown = facts.last().resident.rows.empty();
  // However small they are, a process can have only so many.
  const bool are_many = rise.keeps_pace && culprit.largest && culprit.largest->count >= kManyMappings;
  if (!are_many && !((is_pinned || is_unknown) && rise.amount() >= facts.least_bytes(rise))) return {};

  Finding finding = describe_growth(facts, *trend, rise, culprit);
  describe_files(facts.last(), finding);
  finding.specificity = Specificity::specific;
  return {finding};
}

}  // namespace memstat::explanation
