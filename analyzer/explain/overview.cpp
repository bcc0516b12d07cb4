#include "analyzer/explain/overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "analyzer/explain/mapped.hpp"
#include "analyzer/explain/wording.hpp"
#include "report/agent_request.hpp"

namespace memstat::explanation {
namespace {

constexpr std::size_t kPartsNamed = 5;
constexpr Bytes kNoticedBytes = 16 * kMB;

// "Zlib +12.0MB, Code +1.0MB": the largest few that are not lost beside the first.
std::string list_parts(std::vector<CategoryBytes> parts, std::string (*format)(Bytes)) {
  std::ranges::stable_sort(parts, std::greater(),
                           [](const CategoryBytes& part) { return std::abs(part.bytes); });
  std::vector<std::string> words;
  for (const CategoryBytes& part : parts) {
    if (words.size() == kPartsNamed || std::abs(part.bytes) <= std::abs(parts.front().bytes) / 100) break;
    words.push_back(part.name + " " + format(part.bytes));
  }
  return fmt::to_string(fmt::join(words, ", "));
}

std::string name_of_subject(const Trend& trend) {
  return trend.subject.size() > 1 && trend.memory == Memory::classes ? "Class and Metaspace"
                                                                     : trend.subject.front();
}

bool has_cut_report(const Record& record) {
  return std::ranges::any_of(
      record.dumps(), [](const Snapshot& dump) { return dump.incomplete && dump.source == Source::nmt; });
}

std::string describe_change(const Facts& facts) {
  const Record& record = facts.record;
  // Against an empty process, all would be change.
  const Nanoseconds from_ns =
      record.dumps().size() > 1 ? record.start_ns() : std::max(facts.warm_ns, record.start_ns());
  const TimelinePoint& before = record.point_at(from_ns);
  Bytes before_bytes = 0;
  Bytes after_bytes = 0;
  std::vector<CategoryBytes> parts;
  for (const Trend& trend : facts.trends) {
    before_bytes += amount_at(trend.bytes, from_ns);
    after_bytes += trend.bytes.back().amount;
    parts.push_back({name_of_subject(trend), trend.bytes.back().amount - amount_at(trend.bytes, from_ns)});
  }
  // A category that has emptied has no trend.
  for (const CategoryBytes& part : before.categories) {
    const auto has_it = [&](const Trend& trend) { return includes(trend.subject, part.name); };
    if (has_cut_report(record) || std::ranges::any_of(facts.trends, has_it)) continue;
    before_bytes += part.bytes;
    parts.push_back({part.name, -part.bytes});
  }
  // A report's Total comes first, so a cut leaves it.
  const Bytes seen_bytes = after_bytes - before_bytes;
  if (has_cut_report(record) && record.first().total.committed_bytes > 0 &&
      record.last().total.committed_bytes > 0) {
    before_bytes = record.first().total.committed_bytes;
    after_bytes = record.last().total.committed_bytes;
  }
  std::string text = fmt::format(
      "{}, committed memory went from {} to {} ({})",
      record.is_timed() ? "Since " + format_duration(before.time_ns) + " after the start"
                        : "From the first report to the last",
      format_size(before_bytes), format_size(after_bytes), format_size_change(after_bytes - before_bytes));
  if (const std::optional<Bytes> rss_bytes = record.points().back().rss_bytes;
      rss_bytes && before.rss_bytes) {
    text += fmt::format(", and RSS from {} to {}", format_size(*before.rss_bytes), format_size(*rss_bytes));
  }
  const std::string list = list_parts(parts, format_size_change);
  text += list.empty() ? "." : ". The largest changes are " + list + ".";
  if (const Bytes unseen_bytes = after_bytes - before_bytes - seen_bytes; unseen_bytes != 0) {
    text += fmt::format(" {} is in the part that is cut off.", format_size_change(unseen_bytes));
  }
  return text;
}

std::string describe_present(const Facts& facts) {
  const Snapshot& dump = facts.last();
  std::vector<CategoryBytes> parts;
  if (dump.resident.rows.empty()) {
    for (const Trend& trend : facts.trends) {
      parts.push_back({name_of_subject(trend), trend.bytes.back().amount});
    }
    return fmt::format("Of {} committed, the most is {}.", format_size(dump.total.committed_bytes),
                       list_parts(parts, format_size));
  }
  for (const Trend& trend : facts.trends) {
    parts.push_back({name_of_subject(trend), resident_bytes(dump, RowKind::category, trend.subject)});
  }
  parts.push_back({"thread stacks", resident_bytes(dump, RowKind::stacks)});
  parts.push_back({"mapped files", resident_bytes(dump, RowKind::file)});
  parts.push_back({"libraries' code and data", resident_bytes(dump, RowKind::library)});
  parts.push_back({"freed but held", resident_bytes(dump, RowKind::allocator)});
  parts.push_back({"unexplained", dump.resident.unexplained_bytes});
  return fmt::format("Of {} resident, the most is {}.", format_size(dump.resident.rss_bytes),
                     list_parts(parts, format_size));
}

// Why growth that the reader can see in the overview is no finding.
std::optional<std::string> excuse(const Facts& facts, const Trend& trend) {
  const Rise& rise = trend.rise;
  if (rise.amount() < std::max(kNoticedBytes, facts.least_bytes(rise))) return std::nullopt;
  const std::string grew = fmt::format("{} grew by {}", name_of_subject(trend), format_size(rise.amount()));
  if (trend.memory == Memory::mapped && mapped_files_in(facts.last()).reclaimable_bytes > 0) {
    const Culprit culprit = facts.culprit_of(trend, rise);
    return fmt::format(
        "{}{}. These are clean pages of files on disk, or soon will be, and the kernel can reclaim them. "
        "That is no leak.",
        grew, culprit.largest ? ", from " + culprit.largest->line() : "");
  }
  if (is_applications(trend.memory) && facts.is_start_up(rise)) {
    return fmt::format("{} as the process started, and has been level since.", grew);
  }
  if (rise.has_stopped || trend.late_rise.amount() < kNoticedBytes) return std::nullopt;
  if (trend.memory == Memory::heap) {
    return grew + ". A heap may grow to -Xmx; if it is the objects that pile up, a heap dump shows them.";
  }
  return grew + ", which a JVM may do as it warms up. If it goes on, a later dump will show that.";
}

void add_limits_of_input(const Facts& facts, std::vector<std::string>& notes) {
  const Record& record = facts.record;
  const Snapshot& last = facts.last();
  if (record.is_one_moment()) {
    notes.emplace_back("One report of one moment cannot show growth. Give two or more, oldest first.");
  } else if (!record.is_timed() && record.dumps().size() < 4) {
    notes.emplace_back(
        "Reports without times give no rate, and so few cannot tell a leak from a pool that has filled. Four "
        "or more can.");
  }
  if (lacks_json(last)) {
    notes.emplace_back(
        "The timeline, call sites and Java callers are in a dump's .json, which was not found.");
  }
  if (last.source == Source::nmt) {
    notes.emplace_back(
        "NMT does not see zlib, JNI libraries, mapped files, or what the allocator keeps. If RSS grew by "
        "more than this "
        "total, the rest is there, and `memstat run` or `memstat inspect` shows it.");
  }
  if (has_cut_report(record))
    notes.emplace_back("A report is cut off, so only the categories that all reports have are compared.");
  if (category_in(last, category::kJvm).committed_bytes > 0 && !note_on(last, agent::kFeature)) {
    notes.emplace_back(
        "This JVM's own memory is all one category, as it is with a stripped libjvm.so. Growth in its "
        "classes or code "
        "cannot be told from its heap's. Install the JDK's debug symbols to split it.");
  }
  for (const Note& note : last.notes) {
    if (note.feature == agent::kFeature) notes.push_back("Before memstat came: " + note.reason + ".");
    if (note.feature == feature::kJavaStacks) notes.push_back("Java stacks: " + note.reason + ".");
    if (note.feature == feature::kResident) notes.push_back("Resident memory: " + note.reason + ".");
    if (note.feature == feature::kTracking && last.source == Source::memstat)
      notes.push_back("Tracking: " + note.reason + ".");
  }
}

}  // namespace

std::vector<std::string> overview_of(const Facts& facts) {
  if (facts.record.is_one_moment()) return {describe_present(facts)};
  return {describe_change(facts), describe_present(facts)};
}

std::vector<std::string> notes_on(const Facts& facts, std::span<const Finding> findings) {
  std::vector<std::string> notes;
  for (const Trend& trend : facts.trends) {
    if (std::ranges::any_of(findings, [&](const Finding& finding) {
          return includes(trend.subject, finding.owner) || includes(finding.covers, trend.owner);
        })) {
      continue;
    }
    if (std::optional<std::string> note = excuse(facts, trend)) notes.push_back(std::move(*note));
  }
  add_limits_of_input(facts, notes);
  return notes;
}

}  // namespace memstat::explanation
