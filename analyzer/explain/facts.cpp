#include "analyzer/explain/facts.hpp"

#include <algorithm>
#include <utility>

#include "analyzer/explain/charge.hpp"

namespace memstat::explanation {
namespace {

constexpr Nanoseconds kLeastLevelNs = 1500 * kMillisecondNs;
constexpr Nanoseconds kLongestBurstNs = kSecondNs;
constexpr Bytes kLeastBytes = 8 * kMB;
constexpr Bytes kLeastSteadyBytes = 2 * kMB;
constexpr Count kLeastBlocks = 100;
// A start can have several stages.
constexpr int kMostKnees = 3;

// The counters' peaks are exact. The series knows of stacks too, and of reports that give no peaks.
Peak peak_of(const Trend& trend, const Category& category) {
  const Sample highest = *std::ranges::max_element(trend.bytes, {}, &Sample::amount);
  Peak peak{highest.amount - trend.bytes.back().amount, trend.bytes.back().amount, highest.time_ns};
  const auto consider = [&](std::optional<Bytes> peak_bytes, Bytes bytes,
                            std::optional<Nanoseconds> time_ns) {
    if (peak_bytes.value_or(0) - bytes < peak.freed_bytes) return;
    peak.freed_bytes = peak_bytes.value_or(0) - bytes;
    peak.time_ns = time_ns;
    // What a compilation has freed may now be in Arena Chunk.
    if (trend.subject.size() > 1) peak.now_bytes = category.committed_bytes;
  };
  consider(category.arena.peak_bytes, category.arena.bytes, std::nullopt);
  consider(category.malloc.peak_bytes, category.malloc.bytes, category.malloc_peak_time_ns);
  consider(category.mmap.peak_bytes, category.mmap.committed_bytes, category.mmap_peak_time_ns);
  return peak;
}

std::optional<Count> blocks_of(const TimelinePoint& point, const Subject& subject) {
  Count blocks = 0;
  for (const CategoryBytes& category : point.categories) {
    if (!includes(subject, category.name)) continue;
    if (!category.blocks) return std::nullopt;
    blocks += *category.blocks;
  }
  return blocks;
}

double pace_of(Sample from, Sample to) {
  return static_cast<double>(to.amount - from.amount) /
         static_cast<double>(std::max<Nanoseconds>(to.time_ns - from.time_ns, 1));
}

// Whether nearly all that had come was freed, and more has come at much the same pace since. As a young
// generation grows, each wait for a collection can be many times as long as the last.
bool repeats_itself(const Series& series, const Fall& fall, Sample trough) {
  const Series before = between(series, 0, fall.from.time_ns);
  const Nanoseconds begun_ns = largest_fall(before).amount() > 0 ? last_trough(before).time_ns : 0;
  const Rise climb = lasting_rise(between(before, begun_ns, fall.from.time_ns));
  return trough.amount <= fall.from.amount / 4 && climb.steps >= 2 &&
         3 * pace_of(climb.from, climb.to) >= pace_of(trough, series.back());
}

bool is_burst(const Rise& rise) {
  return rise.done_ns - rise.under_way_ns <= kLongestBurstNs || rise.steps < 3;
}

// Whether somebody chose the moment of the first dump, as the one to compare with.
bool has_baseline(const Record& record) {
  const std::optional<ProcessInfo>& process = record.first().process;
  return record.dumps().size() > 1 &&
         (!process || (process->trigger != Trigger::interval && process->trigger != Trigger::threshold));
}

}  // namespace

bool is_elastic(const Trend& trend) {
  return trend.memory == Memory::heap || trend.memory == Memory::unsplit ||
         trend.owner.starts_with(category::kGc);
}

Facts::Facts(std::span<const Snapshot> dumps, const ExplainSettings& settings)
    : record(dumps), app(dumps, settings.app_packages) {
  if (record.is_timed()) warm_ns = std::min(record.end_ns() / 3, kLongestWarmUpNs);
  is_near_limit = is_close_to_limit(last());
  for (const Subject& subject : record.subjects()) {
    trends.push_back(follow(subject));
  }
}

Trend Facts::follow(const Subject& subject) const {
  Trend trend{.subject = subject, .memory = memory_of(subject, last()), .bytes = record.series(subject)};
  trend.owner = *std::ranges::max_element(subject, {}, [&](const std::string& name) {
    const Bytes bytes = category_in(last(), name).committed_bytes;
    return std::pair(bytes - category_in(record.first(), name).committed_bytes, bytes);
  });
  const Category& category = category_in(last(), subject.front());
  trend.peak = peak_of(trend, category);

  const Fall fall = largest_fall(trend.bytes);
  const Bytes fall_bytes = std::max(trend.peak.freed_bytes, fall.amount());
  const Bytes cleaned_bytes = category.freed_after_gc_bytes.value_or(0);
  if (cleaned_bytes >= fall_bytes / 2) trend.collected_bytes = std::min(fall_bytes, cleaned_bytes);

  // Where collections have freed much, what came after the last one has yet to prove itself.
  Nanoseconds until_ns = record.end_ns();
  const Sample trough = last_trough(trend.bytes);
  const Bytes since_bytes = trend.bytes.back().amount - trough.amount;
  const bool were_telling = trend.collected_bytes >= std::max(kLeastBytes, since_bytes / 4) ||
                            (trend.collected_bytes >= kMB && repeats_itself(trend.bytes, fall, trough));
  if (were_telling && record.collections_since(trough.time_ns) == 0) {
    trend.uncollected_bytes = since_bytes;
    until_ns = trough.time_ns;
  }
  const Series proven = between(trend.bytes, 0, until_ns);
  trend.rise = rise_of(proven, std::max(kLeastSteadyBytes, record.size_bytes() / 400));
  trend.late_rise = rise_since(proven, warm_ns);
  const Series blocks = record.series([&](const TimelinePoint& point) { return blocks_of(point, subject); });
  trend.blocks_rise = rise_of(between(blocks, 0, until_ns), kLeastBlocks);
  return trend;
}

const Trend* Facts::trend_of(const std::string& category) const {
  const auto found = std::ranges::find(trends, subject_of(category), &Trend::subject);
  return found == trends.end() ? nullptr : &*found;
}

// Where memory comes and goes, only its lows tell.
Rise Facts::rise_since(const Series& whole, Nanoseconds from_ns) const {
  const Series series = between(whole, from_ns, record.end_ns());
  const Amount fall = largest_fall(series).amount();
  const Nanoseconds half_ns = (series.back().time_ns - series.front().time_ns) / 2;
  const Sample trough = last_trough(series);
  if (fall <= (series.back().amount - series.front().amount) / 4 ||
      trough.time_ns - series.front().time_ns <= half_ns) {
    return lasting_rise(series);
  }
  const Rise rise = lasting_rise(between(series, from_ns, trough.time_ns));
  const bool is_trend = rise.is_steady && rise.duration_ns() >= half_ns;
  return is_trend || rise.amount() >= fall * 3 / 4 ? rise : Rise{.from = rise.to, .to = rise.to};
}

Rise Facts::rise_of(const Series& series, Amount least) const {
  const Rise whole = rise_since(series, 0);
  if (whole.amount() < least) return whole;

  // A slow leak behind a fast start. Over a short time, a sliver of the whole is only the start settling.
  Nanoseconds knee = 0;
  for (int tries = 0; tries < kMostKnees; ++tries) {
    knee = knee_ns(between(series, knee, record.end_ns()));
    const Rise tail = rise_since(series, knee);
    const Amount noise = largest_fall(between(series, tail.from.time_ns, tail.to.time_ns)).amount();
    if (tail.keeps_pace && tail.amount() >= std::max(least, noise) &&
        tail.duration_ns() >= whole.duration_ns() / 3 &&
        pace_of(whole.from, tail.from) > 3 * pace_of(tail.from, tail.to) &&
        (tail.amount() >= whole.amount() / 30 || tail.duration_ns() >= kLongestWarmUpNs)) {
      return tail;
    }
  }
  if (whole.is_steady) return whole;

  const auto is_telling = [&](const Rise& rise) {
    return rise.amount() >= std::max(4 * least, whole.amount() / 30);
  };
  if (has_baseline(record)) {
    if (const Rise asked = rise_since(series, record.start_ns()); is_telling(asked)) return asked;
  }
  // A pause at the end of warm-up sets what follows apart from it.
  const Rise late = rise_since(series, warm_ns);
  const Amount early = amount_at(series, warm_ns / 2);
  return is_telling(late) && amount_at(series, warm_ns) - early <= early / 20 ? late : whole;
}

bool Facts::is_levelled(const Rise& rise) const {
  if (!rise.has_stopped) return false;
  // Later dumps were taken to see whether it goes on.
  if (!record.is_timed() || (has_baseline(record) && rise.done_ns <= record.start_ns())) return true;
  // Somebody who gives two dumps asks about the step between them.
  const bool is_asked_about = has_baseline(record) && record.dumps().size() == 2 && is_burst(rise);
  return rise.level_ns() >= (is_asked_about ? 60 * kSecondNs : kLeastLevelNs);
}

bool Facts::is_start_up(const Rise& rise) const {
  const bool is_early =
      rise.done_ns <= warm_ns || (has_baseline(record) && rise.done_ns <= record.start_ns());
  return is_levelled(rise) && is_early && (is_burst(rise) || rise.level_ns() >= kLongestWarmUpNs);
}

Bytes Facts::least_bytes(const Rise& rise) const {
  if (rise.is_steady) return std::max(kLeastSteadyBytes, record.size_bytes() / 400);
  // A young process takes a few steps as each of its parts is first used.
  if (record.is_timed() && rise.from.time_ns < kLongestWarmUpNs && !has_baseline(record)) {
    return std::max(2 * kLeastBytes, record.size_bytes() / 25);
  }
  return std::max(kLeastBytes, record.size_bytes() / 100);
}

Bytes Facts::share_bytes(int percent) const {
  return std::clamp(record.size_bytes() / 100 * percent, 32 * kMB, 512 * kMB);
}

Window Facts::window_of(const Series& series, const Rise& rise) const {
  const Window all{&record.nothing(), &last()};
  if (rise.from.amount <= rise.amount() / 20) return all;
  // The first dump that has what was there before, and still has much of the rise to come.
  for (const Snapshot& dump : record.dumps().first(record.dumps().size() - 1)) {
    const Amount amount = amount_at(series, record.time_of(dump));
    if (amount >= rise.from.amount - rise.amount() / 20 && rise.to.amount - amount >= rise.amount() / 20) {
      return {&dump, &last()};
    }
  }
  return {all.before, all.after, true};
}

Culprit Facts::culprit_of(const Trend& trend, const Rise& rise) const {
  return find_culprit(app, trend.subject, window_of(trend.bytes, rise));
}

Culprit Facts::culprit_at_fullest(const Trend& trend) const {
  const Snapshot& fullest = *std::ranges::max_element(
      record.dumps(), {}, [&](const Snapshot& dump) { return committed_bytes(dump, trend.subject); });
  // What is live in a dump that missed the peak is not what was freed.
  const bool saw_peak =
      committed_bytes(fullest, trend.subject) >= (trend.peak.now_bytes + trend.peak.freed_bytes) / 10;
  return find_culprit(app, trend.subject, {&record.nothing(), saw_peak ? &fullest : &record.nothing()});
}

}  // namespace memstat::explanation
